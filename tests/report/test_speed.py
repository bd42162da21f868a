import runpy

import pytest

from synovia.bench.showing import markdown
from synovia.errors import InputError
from synovia.project import PROJECT
from synovia.report.benchmarks import results
from synovia.report.benchmarks.results import add_run, ratios, read_runs
from synovia.report.benchmarks.tables import study_hours


def timed(network, seconds, precision="float32", memory_mb=1024):
    row = {"network": network, "size": [64, 256, 256], "precision": precision, "layout": "contiguous"}
    return row | {"fits": True, "seconds": seconds, "memory_mb": memory_mb, "giga_macs": 100}


def invented(device="cpu", command="synovia bench", **parts):
    run = {
        "command": command,
        "device": device,
        "hardware": {"cpu": "an abacus", "cores": 2, "gpu": "slide rule" if device == "cuda" else None},
        "versions": {"torch": "2"},
        "peak_gflops": {"float32": 200, "bfloat16": 800},
        "failures": {},
    } | parts
    return run | {"ratios": ratios(run)}


def epochs(networks):
    row = {"volumes": [60, 12], "bare_seconds": [5], "epochs_in_study": 300}
    return [timed(network, [6], "bfloat16") | row for network in networks]


@pytest.fixture
def chapter(shown, tmp_path, monkeypatch):
    monkeypatch.setattr(results, "RECORDED", tmp_path)

    def read():
        runpy.run_path(PROJECT / "book" / "speed.py")
        return "\n".join(shown)

    return read


def test_a_ratio_is_of_the_medians_and_its_spread_of_the_extremes():
    rows = [timed("swindaf3d", [1, 2, 4]), timed("monai_swin_unetr", [5, 6, 10], memory_mb=1536)]
    run = invented(training=rows)
    found = {row["measure"]: (row["ratio"], row["low"], row["high"]) for row in run["ratios"]}
    assert found == {"training": (3, 1.25, 10), "memory": (1.5, 1.5, 1.5)}
    text = markdown([run])
    assert "| 3.00× (1.2–10.0) | 2×, met |" in text
    assert "| 1.50× | 2×, missed |" in text
    assert "| 300 | 150% |" in text  # 3 × 100 G MACs × 2 operations in 2 s, of 200 G a second


def test_on_a_gpu_each_precision_has_its_own_goal():
    seconds = {("swindaf3d", "float32"): 2, ("swindaf3d", "bfloat16"): 1}
    seconds |= {("monai_swin_unetr", "float32"): 6, ("monai_swin_unetr", "bfloat16"): 4}
    run = invented(
        "cuda", inference=[timed(name, [taken], dtype) for (name, dtype), taken in seconds.items()]
    )
    assert [(row["ratio"], row["goal"]) for row in run["ratios"]] == [(3, None), (6, 5), (4, 2)]


def test_a_peer_that_did_not_fit_gives_no_ratio():
    peer = {"network": "monai_swin_unetr", "size": [64, 256, 256], "precision": "float32", "fits": False}
    assert invented(training=[timed("swindaf3d", [1]), peer])["ratios"] == []


def test_the_study_is_projected_only_from_all_six_networks():
    six = ["unet3d", "daf3d", "swin_unetr", "unetr_pp", "transunet", "swindaf3d"]
    assert study_hours([invented("cuda", epoch=epochs(six[1:]))]) is None
    # 36 trainings of 50 epochs of 6 s.
    assert study_hours([invented("cuda", epoch=epochs([*six, "swindaf3d_fast"]))]) == pytest.approx(3)


def test_a_file_keeps_the_last_run_of_each_command_from_one_machine(tmp_path):
    path = tmp_path / "cpu.json"
    for command, seconds in (("first", 1), ("second", 2), ("first", 3)):
        add_run(invented(command=command, inference=[timed("daf3d", [seconds])]), path)
    with pytest.raises(InputError, match="other hardware"):
        add_run(invented("cuda"), path)
    assert [run["inference"][0]["seconds"] for run in read_runs(path)] == [[2], [3]]
    assert markdown(read_runs(path)).count("| DAF3D |") == 1


def test_the_chapter_without_results(chapter):
    text = chapter()
    assert "Speed on a CPU is not measured" in text
    assert "Speed on a GPU is not measured" in text


def test_the_chapter_stays_true_when_ours_is_slower(chapter, tmp_path):
    add_run(
        invented(inference=[timed("swindaf3d", [4]), timed("monai_swin_unetr", [2])]), tmp_path / "cpu.json"
    )
    text = chapter()
    assert "predicts at 0.5 times the speed" in text
    assert "0 of 1 reach it" in text
    assert "Speed on a GPU is not measured" in text


def test_a_low_reading_of_the_peak_does_not_flatter_its_runs_share():
    busy = invented(inference=[timed("swindaf3d", [2])]) | {"peak_gflops": {"float32": 80, "bfloat16": 80}}
    text = markdown([invented(command="synovia bench --parts waits"), busy])
    assert "| 50% |" in text  # 100 GMAC in 2 s is 100 GFLOP/s, of 200
