"""The notebook's widgets, driven as a user would."""

import runpy

import pytest

from synovia.exploring import FoldExplorer
from synovia.project import PROJECT
from synovia.segmentation.metrics import dice

make_run = runpy.run_path(PROJECT / "tests/report/conftest.py")["make_run"]


def cases(explorer):
    return list(explorer.case.options.values())


def test_any_case_is_outlined_by_the_chosen_fold(trained_run):
    explorer = FoldExplorer(trained_run)
    explorer.model.label, explorer.fold.label = "3D UNet", "Fold 2"
    scores = trained_run.test("segmentation", by_fold=True).query("model == 'unet3d' and fold == 2")
    scores = scores.sort_values(["scan_dice", "case"])
    assert cases(explorer) == list(scores["case"])
    explorer.case.index = len(scores) - 1
    drawn = dice(explorer._sweep["reference"], explorer._sweep["prediction"])
    assert drawn == pytest.approx(scores["scan_dice"].iloc[-1], abs=1e-3)

    widest = explorer.picture.value
    explorer.frame.value = explorer.frame.value % explorer.frame.max + 1
    assert explorer.picture.value != widest
    explorer.split.label = "Validation"
    assert set(cases(explorer)) == set(trained_run.cases("segmentation").query("fold == 2")["case"])


def test_views_come_with_their_pictures_and_the_furthest_error_first(trained_run):
    explorer = FoldExplorer(trained_run)
    curves = explorer.curves.value
    explorer.half.value = "grading"
    views = trained_run.test("grading").query("split == 'test'").set_index("case")
    assert set(cases(explorer)) == set(views.index)
    assert (views["grade"] - views["predicted"]).abs()[cases(explorer)].is_monotonic_decreasing
    assert explorer.curves.value != curves
    assert bytes(explorer.picture.value).startswith(b"\x89PNG")
    assert explorer.frame.layout.display == "none"


def test_a_run_without_scans_still_has_curves_and_scores(make_run, tmp_path):
    explorer = FoldExplorer(make_run(tmp_path, source="<b>Clinic</b>"))
    for half in ("grading", "segmentation"):
        explorer.half.value = half
        assert len(cases(explorer)) == 18
        assert "There is no picture" in explorer.caption.value
        assert "&lt;b&gt;Clinic" in explorer.caption.value
        assert "is missing." in explorer.caption.value
        assert "Errno" not in explorer.caption.value


def test_a_views_caption_says_which_grade_is_whose(make_run, tmp_path):
    run = make_run(tmp_path, "segmentation=null")
    explorer = FoldExplorer(run)
    view = run.test("grading").set_index("case").loc[explorer.case.value]
    assert f"predicted {view['predicted']}, reference {view['grade']}" in explorer.caption.value
    assert f"probabilities of grades 0 to 3: {view['p0']:.0%}, " in explorer.caption.value
    assert "no evidence about patients" in explorer.caption.value
