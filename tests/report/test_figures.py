import numpy as np
import pytest

from synovia.report import figures, first_page, page
from synovia.report.cohort import Cohort
from synovia.report.segmentation.results import SegmentationResults
from synovia.runs import write_groups


@pytest.mark.parametrize("aspect", [0.3, 1, 2.5])
def test_scans_keep_their_true_proportions(aspect):
    figure = figures.scans({"S001": {"image": np.eye(20, 40), "aspect": np.array(aspect)}})
    figure.draw_without_rendering()
    box = figure.axes[0].images[0].get_window_extent()
    assert box.height / box.width == pytest.approx(20 * aspect / 40)


def test_an_outline_lies_around_its_own_pixels():
    mask = np.zeros((10, 12), bool)
    mask[0:3, 5:9] = True
    outline = figures.scans({"S001": {"image": mask, "reference": mask}}).axes[0].collections[0]
    assert outline.get_paths()[0].get_extents().extents == pytest.approx([4.5, -0.5, 8.5, 2.5])


def test_a_confusion_matrix_has_the_reference_in_its_rows():
    counts = np.zeros((4, 4), int)
    counts[3, 1] = 7
    axes = figures.confusion_matrices({"Test": counts}, "blue").axes[0]
    assert [text.get_position() for text in axes.texts if text.get_text() == "7"] == [(1, 3)]
    assert axes.get_ylabel() == "Reference grade"


def test_text_in_a_figure_stays_text(shown):
    page.figure(figures.scans({r"--><script> $\frac$": {"image": np.eye(4)}}), '"><script>')
    assert "<script>" not in shown[0]


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
def test_one_test_case_with_an_empty_prediction_is_drawn(tmp_path, make_run, shown):
    run = make_run(tmp_path, "segmentation.networks=unet3d")
    case, arrays = run.outlines("unet3d").popitem()
    write_groups({case: arrays | {"prediction": np.zeros((32, 32), bool)}}, run.outlines_file("unet3d"))
    first_page.show_picture([SegmentationResults(run)])
    assert f"Only case: {case}" in shown[0]


def test_show_scans_turns_a_users_pictures_on(tmp_path, make_run, shown):
    run = make_run(tmp_path, "show_scans=true", source="Ward 7")
    first_page.show_picture([SegmentationResults(run)])
    Cohort(run, "grading").show_examples()
    assert [html.count("<image") for html in shown] == [3, 8]


@pytest.mark.parametrize(("width_mm", "length"), [(38.0, 5), (40.0, 10), (3.0, 0.5), (150.0, 20)])
def test_a_scale_bar_is_as_long_as_it_says(width_mm, length):
    (axes,) = figures.scans({"S001": {"image": np.eye(20, 40), "width_mm": np.array(width_mm)}}).axes
    (bar,) = axes.lines
    pixels = (bar.get_transform() - axes.transData).transform(bar.get_xydata())[:, 0]
    assert np.ptp(pixels) * width_mm / 40 == pytest.approx(length)
    assert axes.texts[0].get_text() == f"{length} mm"


def test_an_unknown_spacing_has_no_scale_bar():
    assert not figures.scans({"S001": {"image": np.eye(4), "width_mm": np.array(np.nan)}}).axes[0].lines


@pytest.mark.parametrize("width_mm", [38.0, np.nan])
def test_a_view_has_a_scale_bar_or_its_caption_says_why_not(tmp_path, make_run, shown, width_mm):
    run = make_run(tmp_path, "segmentation=null")
    views = {case: view | {"width_mm": np.array(width_mm)} for case, view in run.examples("grading").items()}
    write_groups(views, run.examples_file("grading"))
    Cohort(run, "grading").show_examples()
    assert shown[0].count("<!-- 5 mm -->") == (len(views) if width_mm > 0 else 0)
    assert ("There is no scale bar" in shown[0]) == np.isnan(width_mm)
