import json

import pytest
import torch

from synovia.bench import networks, plan, running
from synovia.segmentation.networks import build_network

TOY = ["bench", "--networks", "swindaf3d_fast", "--sizes", "4x16x16", "--repeats", "1"]


@pytest.fixture(autouse=True)
def small_peak(monkeypatch):
    monkeypatch.setattr(running, "peak_gflops", lambda *_: 100.0)


def test_json_is_all_that_goes_to_standard_output_and_is_what_the_file_gets(tmp_path, capsys):
    from synovia.commands.bench import bench

    bench("training,epoch", "swindaf3d_fast", "4x16x16", 1, tmp_path / "cpu.json", as_json=True)
    results = json.loads(capsys.readouterr().out)
    assert json.loads((tmp_path / "cpu.json").read_text()) == {"runs": [results]}
    (step,), (epoch,) = results["training"], results["epoch"]
    # Weights, gradients and Adam's two averages, at four bytes each, are all held at the end of a step.
    weights = sum(weight.numel() for weight in build_network("swindaf3d_fast").parameters())
    assert 16 * weights <= step["memory_mb"] * 2**20 < 32 * weights
    assert epoch["volumes"] == [5, 1]
    assert epoch["epochs_in_study"] is None


def test_a_failed_part_is_recorded_and_the_next_still_runs(command, tmp_path, monkeypatch):
    monkeypatch.setattr(networks.Bare, "training", lambda _: 1 / 0)
    status, printed = command(*TOY, "--parts", "training,inference", "--out", tmp_path / "cpu.json")
    (results,) = json.loads((tmp_path / "cpu.json").read_text())["runs"]
    assert status == 1
    assert results["failures"] == {"training": "ZeroDivisionError: division by zero"}
    assert len(results["inference"][0]["seconds"]) == 1
    assert "Predicting one volume" in printed


def test_a_network_that_does_not_fit_is_reported_so(command, monkeypatch):
    monkeypatch.setattr(networks.Bare, "inference", lambda _: torch.empty(2**48))
    status, printed = command(*TOY, "--parts", "inference")
    assert status == 0
    assert "does not fit in memory" in printed


@pytest.mark.parametrize(
    ("option", "value", "advice"),
    [
        ("--parts", "trainig", "'training'"),
        ("--networks", "monai_daf", "'monai_daf3d'"),
        ("--sizes", "0x8x8", "16x48x48"),
    ],
)
def test_a_mistyped_option_gets_advice(command, option, value, advice):
    status, printed = command("bench", option, value)
    assert status == 2
    assert advice in printed


def test_without_monai_it_says_how_to_get_it(command, monkeypatch):
    monkeypatch.setattr(plan, "find_spec", lambda _: None)
    status, printed = command("bench")
    assert status == 2
    assert "pip install monai" in printed


def test_another_file_is_not_written_over(command, tmp_path):
    (tmp_path / "notes.json").write_text("[1]")
    assert command(*TOY, "--out", tmp_path / "notes.json")[0] == 2
    assert (tmp_path / "notes.json").read_text() == "[1]"
