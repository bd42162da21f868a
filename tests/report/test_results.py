"""The computed sentences must stay true whichever way the scores fall."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from synovia.report.grading.results import GradingResults
from synovia.report.segmentation.results import SegmentationResults
from synovia.runs import write_table

TWO_NETWORKS = ("grading=null", "segmentation.networks=unet3d,swindaf3d")
TWO_BACKBONES = ("segmentation=null", "grading.backbones=resnet50,swin_t")


def rewrite(path, **columns):
    write_table(pd.read_csv(path).assign(**columns), path)


def kappa(cases):
    return cohen_kappa_score(cases["grade"], cases["predicted"], labels=range(4), weights="quadratic")


def test_the_headline_is_scan_dice_over_patients_with_its_interval_n_and_source(tmp_path, make_run):
    run = make_run(tmp_path, *TWO_NETWORKS, source="Ward 7")
    test = run.test_file("segmentation", "swindaf3d")
    write_table(pd.read_csv(test).iloc[2:], test)  # the first patient now has one volume, the others three
    means = run.test("segmentation").query("model == 'swindaf3d'").groupby("patient")["scan_dice"].mean()
    low, high = stats.ttest_1samp(means, 0).confidence_interval()
    assert SegmentationResults(run).finding() == (
        f"On “Ward 7”, the mean Dice of SwinDAF3D is {means.mean():.3f} "
        f"(95% interval {low:.3f} to {high:.3f}), over the test set of 16 volumes from 6 patients."
    )


@pytest.mark.parametrize(
    ("lead", "verdict"),
    [
        ([0.05, 0.06, 0.04], "SwinDAF3D does better than 3D UNet"),
        ([-0.05, -0.06, -0.04], "3D UNet does better than SwinDAF3D, against the choice"),
        ([0.1, -0.1, 0.05], "does not show that either"),
        ([0, 0, 0], "does not show that either"),
    ],
)
def test_a_network_is_called_better_only_when_the_paired_interval_says_so(tmp_path, make_run, lead, verdict):
    run = make_run(tmp_path, *TWO_NETWORKS)
    chosen = pd.read_csv(run.test_file("segmentation", "swindaf3d"))
    other = chosen.assign(scan_dice=chosen["scan_dice"] - np.resize(np.repeat(lead, 6), len(chosen)))
    write_table(other.iloc[::-1], run.test_file("segmentation", "unet3d"))  # pairs go by case, not by row
    results = SegmentationResults(run)
    assert verdict in results.comparison()[0]
    assert "of SwinDAF3D is" in results.finding()  # the test set never changes the choice


def test_several_comparisons_widen_the_intervals(tmp_path, make_run):
    run = make_run(tmp_path, "grading=null", "segmentation.networks=unet3d,daf3d,swindaf3d")
    means = run.test("segmentation").pivot_table("scan_dice", "patient", "model")
    low, high = stats.ttest_rel(means["swindaf3d"], means["unet3d"]).confidence_interval(0.975)
    expected = f"paired 97.5% interval {low:.3f} to {high:.3f}".replace("-", "−")
    assert expected in SegmentationResults(run).comparison()[0]


@pytest.mark.parametrize("kind", [SegmentationResults, GradingResults])
def test_one_test_patient_gives_no_interval_and_no_winner(tmp_path, make_run, kind):
    results = kind(make_run(tmp_path, TWO_NETWORKS[1], TWO_BACKBONES[1], test_patients=1))
    assert "interval" not in results.finding()
    assert results.finding().endswith("from 1 simulated patient.")
    assert "neither can be called better" in results.comparison()[0]
    assert "interval" in results.reservation(results.headline)


def test_the_external_test_is_never_pooled_with_the_test(tmp_path, make_run):
    run = make_run(tmp_path, *TWO_BACKBONES, external_patients=5)
    results, held_out = GradingResults(run), run.test("grading").query("model == 'swin_t'")
    for split, size in (("test", "18 views from 6"), ("external", "15 views from 5")):
        expected = f"{kappa(held_out[held_out['split'] == split]):.3f}"
        assert f"is {expected} (95%" in results.finding(split)
        assert size in results.finding(split)
        assert results.test_table(split).iloc[1, 1].startswith(expected)


def test_a_backbone_that_is_always_right_beats_one_that_is_always_wrong(tmp_path, make_run):
    run = make_run(tmp_path, *TWO_BACKBONES, test_patients=20)
    truth = np.tile(run.cases("grading").query("split == 'test'")["grade"], 3)  # the average and two folds
    rewrite(run.test_file("grading", "resnet50"), predicted=truth)
    rewrite(run.test_file("grading", "swin_t"), predicted=3 - truth)
    results = GradingResults(run)
    assert "ResNet-50 does better than Swin-T" in results.comparison()[0]
    assert "in 0 of 60 test views. It is one grade off in 30 and further off in 30" in results.errors()


def test_an_undefined_kappa_is_explained(tmp_path, make_run):
    run = make_run(tmp_path, *TWO_BACKBONES)
    rewrite(run.cases_file("grading"), grade=0)
    for half, model, fold in run.study.jobs():
        rewrite(run.test_file(half, model), predicted=0)
        rewrite(run.fold(half, model, fold).validation, predicted=0)
        rewrite(run.fold(half, model, fold).history, validation_score=np.nan)
    results = GradingResults(run)
    assert "is undefined, over" in results.finding()
    assert "one and the same grade" in results.reservation(results.headline)
    assert "cannot be compared" in results.comparison()[0]
    assert "do not single out" in results.choice()
    assert "every test view" in results.errors()
    for table in (results.test_table(), results.validation_table(), results.paper_table()):
        assert "nan" not in table.to_csv()


def test_best_and_last_epochs_stand_in_their_own_columns(tmp_path, make_run):
    run = make_run(tmp_path, *TWO_NETWORKS, "segmentation.folds=1")
    path = run.fold("segmentation", "unet3d", 1).validation
    rewrite(path, dice=lambda rows: rows["checkpoint"].map({"best": 0.75, "last": 0.5}))
    row = SegmentationResults(run).validation_table().iloc[0]
    assert row["Best epoch (optimistic)"].startswith("0.750")
    assert row["Last epoch"].startswith("0.500")


def test_the_papers_figures_are_marked_even_beside_a_backbone_that_it_lacks(tmp_path, make_run):
    run = make_run(tmp_path, "segmentation=null", "grading.backbones=convnext_tiny")
    ours, quoted = GradingResults(run).paper_table().to_numpy().tolist()
    assert ours[:3] == [
        "convnext_tiny",
        "Test",
        "This run: phantoms<br><small>18 views, 6 patients: too few to judge</small>",
    ]
    assert ours[3].startswith(f"{kappa(run.test('grading')):.3f}<br><small>0.")
    assert quoted == ["Swin-T", "Test", "Quoted from the paper", "0.842", "0.809", "0.806", "0.929"]
