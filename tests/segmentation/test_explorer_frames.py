from io import BytesIO

import nibabel
import numpy as np
import pytest
from PIL import Image

from synovia.segmentation import explorer_frames
from synovia.segmentation.metrics import dice


def test_saved_outlines_give_the_scores_that_the_book_lists(trained_run):
    groups = trained_run.pictures("segmentation", "explorer")
    scores = trained_run.test("segmentation", by_fold=True)
    scores = scores[scores["case"].isin(groups)]
    assert len(scores)
    for row in scores.itertuples():  # the tiny scans are saved whole
        arrays = groups[row.case]
        found = dice(arrays["reference"], arrays[f"{row.model} {row.fold}"])
        assert found == pytest.approx(row.scan_dice, abs=1e-3)
    assert set(
        trained_run.test("segmentation").set_index("case").groupby("model")["scan_dice"].idxmin()
    ) <= set(groups)


def test_no_case_is_outlined_by_a_fold_that_trained_on_it(trained_run):
    groups = trained_run.pictures("segmentation", "explorer")
    cases = trained_run.cases("segmentation").query("split == 'development' and case in @groups")
    assert sorted(cases["fold"]) == [1, 2]
    for case in cases.itertuples():
        assert {name for name in groups[case.case] if " " in name} == {
            f"{network} {case.fold}" for network in ("unet3d", "swindaf3d")
        }


def test_a_large_scan_is_cut_down_and_keeps_its_millimetres(trained_run, monkeypatch):
    monkeypatch.setattr(explorer_frames, "MOST_FRAMES", 3)
    monkeypatch.setattr(explorer_frames, "LONGEST_SIDE", 16)
    case = trained_run.files("segmentation").iloc[0]
    arrays = explorer_frames._small_case(explorer_frames.UprightCase(trained_run, case["case"]))
    scan = nibabel.load(case["image_file"])
    width, height, _ = np.multiply(scan.shape, scan.header.get_zooms())
    assert (arrays["width_mm"], arrays["height_over_width"]) == pytest.approx((width, height / width))
    assert arrays["numbers"].tolist() == [0, 4, 7]
    assert arrays["reference"].shape == (3, 16, 16)
    assert Image.open(BytesIO(arrays["jpeg"].tobytes())).size == (16, 3 * 16)
