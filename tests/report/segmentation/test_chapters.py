"""The results and statistics chapters, on runs whose scores are set by hand."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from synovia.report.page import QUOTED
from synovia.report.segmentation.agreement import VolumeAgreement
from synovia.report.segmentation.comparisons import Comparisons
from synovia.report.segmentation.folds import FoldTable
from synovia.report.segmentation.results import SegmentationResults
from synovia.report.segmentation.sensitivity import Sensitivity
from synovia.runs import write_table

pytestmark = pytest.mark.filterwarnings("error", "ignore::ResourceWarning")

HALF = "segmentation"
FOUR_NETWORKS = "segmentation.networks=unet3d,daf3d,transunet,swindaf3d"


@pytest.fixture
def make(tmp_path, make_run):
    return lambda *changes, **options: make_run(tmp_path, "grading=null", *changes, **options)


@pytest.fixture
def read_both(read_chapter):
    def read(run):
        text = read_chapter("segmentation", run) + read_chapter("segmentation_statistics", run)
        text = re.sub(r"(?s)<svg.*?</svg>", "", text)
        assert not re.search(r"\b(nan|inf)\b", text)
        return text

    return read


def rewrite(path, **columns):
    write_table(pd.read_csv(path).assign(**columns), path)


def test_a_tuned_variant_can_lead_both_chapters(make, read_both):
    run = make("segmentation={windows: [3], experiment_folds: all, crop: [1, 0.5, 0.8]}")
    for fold in (1, 2):
        rewrite(run.fold(HALF, "swindaf3d+window=3", fold).history, validation_score=0.99)
    text = read_both(run)
    assert "the mean Dice of SwinDAF3D (window 3) is" in text
    assert "in the test set, SwinDAF3D (window 3)" in text
    assert "highest with a window of 3" in text
    assert "no comparison of feature sizes" in text
    assert "100% of frames, 50% of rows and 80% of columns" in text


def test_one_network_fold_and_patient_without_spacing(make, read_both):
    run = make("segmentation={networks: [unet3d], folds: 1}", test_patients=1, source="Ward 7")
    rewrite(run.cases_file(HALF), reference_mm3=np.nan)
    rewrite(run.test_file(HALF, "unet3d"), predicted_mm3=np.nan, surface_dice_mm=np.nan, hd95_mm=np.nan)
    text = read_both(run)
    for line in ("nothing to compare", "no scores in millimetres", "no volumes in mm³"):
        assert line in text
    assert text.count("show_scans: true") == 1


@pytest.mark.parametrize(("patients", "verdict"), [(1, "too few to compare"), (2, "not shown to differ")])
def test_twin_networks_on_a_tiny_study(make, read_chapter, patients, verdict):
    run = make(f"segmentation.folds={patients}", test_patients=patients)
    run.test_file(HALF, "unet3d").write_bytes(run.test_file(HALF, "swindaf3d").read_bytes())
    for _, model, fold in run.study.jobs():
        rewrite(run.fold(HALF, model, fold).validation, dice=0.8, iou=0.7, surface_dice=0.8)
    text = read_chapter("segmentation_statistics", run)
    assert verdict in re.search("<strong>(.*?)</strong>", text)[1]
    assert "Post hoc power is undefined" in text
    assert ">nan" not in text


def test_volumes_without_a_distance_are_counted_and_explained(make):
    run = make()
    for model in ("unet3d", "swindaf3d"):
        rewrite(run.test_file(HALF, model), surface_dice_mm=[np.nan, *[0.5] * 17] * 3)
    rewrite(run.test_file(HALF, "swindaf3d"), hd95_mm=[np.nan, *[1] * 17] * 3)
    rewrite(run.test_file(HALF, "unet3d"), hd95_mm=[*[np.nan] * 3, *[2] * 15] * 3)
    results = SegmentationResults(run)
    assert list(results.test_table()["HD95, mm"]) == ["2.000 (15 of 18)", "1.000 (17 of 18)"]
    spacing, empty = results.missing_distances()
    assert "unknown for 1 of 18 volumes" in spacing
    assert empty.startswith("3D UNet has no HD95 for 2 volumes")


def test_table_2_tests_the_fold_that_validated_best(make):
    run = make()
    for fold, best in ((1, 0.6), (2, 0.8)):
        scores = {"best": best, "last": 0.5 / fold}
        path = run.fold(HALF, "unet3d", fold).validation
        rewrite(path, dice=pd.read_csv(path)["checkpoint"].map(scores))
    rewrite(run.test_file(HALF, "unet3d"), dice=lambda rows: 0.9 - rows["fold"] / 10)
    table = FoldTable(SegmentationResults(run)).table("dice")
    assert table[["Source", "Fold 1", "Fold 2", "Fold 6", "Mean", "SD", "Test"]][:3].to_numpy().tolist() == [
        ["Best epoch (optimistic)", "0.600", "0.800", "–", "0.700", "0.141", "0.700"],
        ["Last epoch", "0.500", "0.250", "–", "0.375", "0.177", "–"],
        [QUOTED, "0.723", "0.747", "0.763", "0.742", "0.025", "0.691"],
    ]


def test_a_setting_is_chosen_on_the_shared_folds_validation_and_never_on_the_test(make):
    run = make("segmentation={feature_sizes: [24], experiment_folds: first}")
    rewrite(run.fold(HALF, "swindaf3d+feature_size=24", 1).history, validation_score=0.75)
    rewrite(run.fold(HALF, "swindaf3d", 2).history, validation_score=1.0)  # a fold that the variant lacks
    rewrite(run.test_file(HALF, "swindaf3d+feature_size=24"), dice=0.1)
    study = Sensitivity(SegmentationResults(run), "feature_size")
    assert "highest with a feature size of 24" in study.finding()
    assert study.finding().endswith("goes against the choice.")
    assert list(study.table().iloc[0, :4]) == ["24 ★", "This run", "0.750", "0.100"]
    assert list(study.table().iloc[-1]) == ["60", QUOTED, "–", "0.827", "0.695", "0.833"]


def test_the_two_chapters_reach_the_same_verdicts(make):
    run = make(FOUR_NETWORKS)
    chosen = pd.read_csv(run.test_file(HALF, "swindaf3d"))
    wobble = np.tile(np.repeat([-0.01, 0.01], 9), 3)
    # DAF3D's t is 3.1: significant alone (2.57), but not as one of three (3.53).
    for model, lead in {"unet3d": 0.1, "daf3d": 0.014, "transunet": -0.1}.items():
        other = chosen.assign(scan_dice=chosen["scan_dice"] - lead + wobble)
        write_table(other.iloc[::-1], run.test_file(HALF, model))
    results = SegmentationResults(run)
    tests = Comparisons(results).test
    assert tests.verdict() == (
        "SwinDAF3D does better than 3D UNet; it does worse than TransUNet; "
        "it is not shown to differ from DAF3D"
    )
    assert tests.tests["daf3d"].p < 0.05 < tests.tests["daf3d"].corrected_p
    for sentence, lead in zip(results.comparison(), tests.table().iloc[:, 1], strict=False):
        assert re.search(r"\((.*)\)", lead)[1] in sentence


def test_out_of_fold_tests_use_the_last_epoch_and_allow_for_every_pair(make):
    run = make(FOUR_NETWORKS)
    means = run.validation(HALF).query("checkpoint == 'last'").pivot_table("dice", "patient", "model")
    expected = stats.ttest_rel(means["swindaf3d"], means["daf3d"])
    test = Comparisons(SegmentationResults(run)).out_of_fold.tests["daf3d"]
    assert test.p == pytest.approx(expected.pvalue)
    assert (test.difference.low, test.difference.high) == pytest.approx(
        expected.confidence_interval(1 - 0.05 / 6)
    )


def test_a_steady_shortfall_in_volume_is_named_with_the_volumes_left_out(make):
    run = make()
    reference = run.cases(HALF).query("split == 'test'")["reference_mm3"].to_numpy()
    rewrite(run.test_file(HALF, "swindaf3d"), predicted_mm3=[np.nan, *(reference[1:] - 50)] * 3)
    finding = " ".join(VolumeAgreement(SegmentationResults(run)).finding())
    for part in ("averages −50.0 mm³", "too small", "−50.0 to −50.0", "leaves out 1 of 18 volumes"):
        assert part in finding


def test_the_statistics_need_no_torch():
    code = "import sys, synovia.report.segmentation.comparisons; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_scores_against_filled_in_references_say_so(make):
    results = SegmentationResults(make(traits={"labelled_frames": ["0 8", None, None]}))
    sentence = "The reference is model-labelled between its drawn frames in 6 of 18 volumes."
    assert results.finding().endswith(sentence)
    assert sentence in Comparisons(results).answer()
