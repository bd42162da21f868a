import runpy

import pandas as pd
import pytest
import typer
from scipy import stats

from synovia.project import PROJECT
from synovia.report.public import PublicResults

export = runpy.run_path(PROJECT / "measure" / "public_scores.py")["main"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr("synovia.report.public_sets.FOLDER", tmp_path / "public")
    return tmp_path / "public"


@pytest.fixture
def keyed_run(tmp_path, make_run):
    def make(name, half, *changes):
        run = make_run(tmp_path / name, *changes)
        cases = run.cases(half)
        key = {"patient_code": cases["patient"], "patient": "Ann", "row": cases.index + 2}
        cases[["case"]].assign(**key, image_file="Ann_" + cases["case"] + ".nii.gz").to_csv(
            run.splits_file(half), index=False
        )
        return run

    return make


def test_the_committed_scores_are_shown_as_stand_ins(tmp_path, read_chapter, make_run):
    text = read_chapter("public", make_run(tmp_path))
    scores = pd.read_csv(PROJECT / "data/public/hippocampus/paper.csv").query("chosen")
    assert f"{scores.groupby('patient')['scan_dice'].mean().mean():.3f} (" in text
    assert "standing in for synovitis" in text


def test_recipes_networks_and_nnunet_are_paired_over_patients(folder, keyed_run, shown, tmp_path):
    paper = keyed_run("paper", "segmentation")
    best = keyed_run("best", "segmentation", "segmentation.networks=compact_unet")
    fast = keyed_run("fast", "segmentation", "segmentation.networks=swindaf3d_fast")
    export("hippocampus", "paper", [paper.path], out=folder)
    assert PublicResults("hippocampus").gaps() == {}

    ours = best.test("segmentation")
    pd.DataFrame({"case": "Ann_" + ours["case"], "dice": 0.99}).to_csv(tmp_path / "nn.csv")
    export("hippocampus", "best", [best.path], out=folder)
    export("hippocampus", "fast", [fast.path], out=folder)
    export("hippocampus", "nnunet", [paper.path], dice=tmp_path / "nn.csv", out=folder)
    results = PublicResults("hippocampus")
    theirs = paper.test("segmentation").query("model == 'swindaf3d'")
    means = (cases.groupby("patient")["scan_dice"].mean() for cases in (ours, theirs))
    gap = results.gaps()["our recipe", "the paper recipe"]["Test"]
    assert (gap.low, gap.high) == pytest.approx(stats.ttest_rel(*means).confidence_interval(), abs=1e-5)
    results.show()
    assert "our recipe is behind nnU-Net" in "".join(shown)
    assert "SwinDAF3D-fast (ours) minus SwinDAF3D" in "".join(shown)
    assert not any("Ann" in file.read_text() for file in folder.glob("*/*"))

    pd.read_csv(tmp_path / "nn.csv").tail(-1).to_csv(tmp_path / "nn.csv")
    with pytest.raises(typer.BadParameter, match="18 test cases"):
        export("hippocampus", "nnunet", [paper.path], dice=tmp_path / "nn.csv", out=folder)


def test_a_patient_counts_once_over_repeated_splits(folder, keyed_run, shown):
    runs = [keyed_run(f"seed{seed}", "grading", f"seed={seed}", "segmentation=null").path for seed in (0, 1)]
    for label in ("paper", "best"):
        export("breast", label, runs, out=folder)
    results = PublicResults("breast")
    gaps = results.gaps()["our recipe", "the paper recipe"]
    assert {name: (gap.value, gap.patients) for name, gap in gaps.items()} == {
        "Test": (0, 6),
        "Out-of-fold": (0, 8),
    }
    results.show()
    assert "our recipe is not shown to differ from the paper recipe" in shown[1]
