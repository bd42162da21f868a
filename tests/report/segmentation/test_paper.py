"""The expected figures were worked out from the paper's Table 2, apart from this code."""

import pytest

from synovia.report.segmentation.paper import PaperCheck


@pytest.fixture(scope="module")
def paper():
    return PaperCheck()


def test_the_quoted_folds_give_the_quoted_means(paper):
    means = paper.quoted.xs("mean", level="split")
    assert (paper.folds.groupby("model").mean() - means).abs().max(axis=None) < 0.001
    last = paper.dice_table().iloc[-1]
    assert list(last[["Network", "Fold 1", "Std", "Test"]]) == ["SwinDAF3D", "0.854", "0.013", "0.825"]


def test_the_exact_p_values(paper):
    table = paper.claims_table().set_index("SwinDAF3D against")
    assert table["Exact p"].to_dict() == {
        "3D UNet": "0.031",
        "DAF3D": "0.094",
        "Swin UNETR": "0.063",
        "UNETR++": "0.031",
        "TransUNet": "0.063",
    }
    assert table["Corrected p"].min() == "0.156"


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
def test_the_chapter_states_every_recomputed_figure(tmp_path, make_run, read_chapter):
    text = read_chapter("segmentation_paper", make_run(tmp_path, "grading=null"))
    for figure in (
        "first place of SwinDAF3D follows",
        "correction, does not follow",
        "With 6 folds and 5 comparisons, no corrected p can be below 0.156",
        "meets none after correction and 1 before it. A one-sided test with no correction meets 5",
        "the population deviation is 0.013 and the sample deviation 0.014",
        "Between SwinDAF3D and TransUNet",
        "a power of 0.67 before any correction, and its normal approximation 0.85",
        "In 12 of the 36 fold entries",
    ):
        assert figure in text
