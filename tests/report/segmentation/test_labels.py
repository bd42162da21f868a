import numpy as np
import pandas as pd
import pytest

from synovia.report.segmentation.labels import Labels
from synovia.runs import write_groups, write_table


def densified(make_run, path, gain, check="all", **options):
    """Interpolation scores 0.7 everywhere, and the densifier ``gain`` more, give or take 0.01."""
    run = make_run(path, "grading=null", traits={"labelled_frames": ["0 8"]}, **options)
    cases = run.cases("segmentation")
    ours = 0.7 + gain + 0.01 * (-1) ** pd.factorize(cases["patient"])[0]
    scores = {f"interpolation_{check}": 0.7, f"network_{check}": 0.6, f"densified_{check}": ours}
    write_table(
        cases[["case"]].assign(frames=16, drawn=2, **scores), run.table_file("segmentation", "densifying")
    )
    image = np.random.default_rng(0).random((4, 20, 16))
    pictures = {
        "numbers": np.array([0, 3, 5, 8]),
        "is_drawn": np.arange(16) % 8 == 0,
        **{"image": image, "mask": image > 0.8, "aspect": np.array(1.0)},
        **{"across_image": image[0], "across_mask": image[0] > 0.8, "across_aspect": np.array(1.0)},
    }
    write_groups({"S000": pictures}, run.pictures_file("segmentation", "densifying"))
    for model in run.study.all_models("segmentation"):
        file = run.test_file("segmentation", model)
        write_table(pd.read_csv(file).assign(scan_dice=0.8, outlined_dice=0.75), file)
    return run


@pytest.mark.parametrize(
    ("gain", "patients", "conclusion"),
    [
        (0.1, 6, "0.800 and plain interpolation 0.700. The filled masks are better"),
        (-0.1, 6, "Plain interpolation would have been better"),
        (0, 6, "does not show that either is better"),
        (0.1, 1, "too few"),
    ],
)
def test_the_verdict_follows_the_scores(make_run, tmp_path, gain, patients, conclusion):
    assert conclusion in Labels(densified(make_run, tmp_path, gain, test_patients=patients)).verdict()


def test_the_page_counts_drawn_frames_and_scores_on_them_alone(make_run, read_chapter, tmp_path):
    page = read_chapter("segmentation_labels", densified(make_run, tmp_path, 0.1))
    for text in ("84 of 672 frames (12%)", "model-labelled", "Figure 2", "−0.050 (−0.050 to −0.050)"):
        assert text in page


def test_own_scans_are_withheld_and_checked_on_hidden_frames(make_run, read_chapter, tmp_path):
    page = read_chapter(
        "segmentation_labels", densified(make_run, tmp_path, 0.1, "hidden", source="<clinic>")
    )
    assert "<svg" not in page and "<clinic>" not in page
    assert "drawn frames that were hidden" in page and "complete_mask" in page


def test_dense_masks_get_a_short_page_that_says_what_the_crop_cut(make_run, read_chapter, tmp_path):
    run = make_run(tmp_path, "segmentation.crop=1,0.5,0.8", traits={"cropped_share": [0, 0, 0.25]})
    page = read_chapter("segmentation_labels", run)
    assert "no frame was filled in" in page and "<table" not in page
    assert "cuts into 14 of 42 masks" in page and "25% of the worst (S002)" in page
