import numpy as np
import pandas as pd
import pytest

from synovia.runs import write_groups, write_table


@pytest.mark.parametrize(
    ("inside", "words"), [(0.5, "more than"), (0.02, "less than"), (0.1, "is not shown")]
)
def test_the_verdict_follows_the_shares(make_run, read_chapter, tmp_path, inside, words):
    run = make_run(tmp_path, "segmentation=null")
    cases = run.test("grading")[["model", "case"]]
    shares = cases.assign(inside=inside + np.resize([0.01, -0.01], len(cases)), area=0.1)
    write_table(shares, run.table_file("grading", "attention"))
    view = {
        "grey": np.zeros((8, 8, 3), np.uint8),
        "mask": np.eye(8),
        "aspect": np.array(1),
        "swin_t": np.ones((2, 8, 8)),
    }
    write_groups({cases["case"][0]: view}, run.pictures_file("grading", "attention"))
    text = read_chapter("grading_attention", run)
    assert words in text
    assert f"holds {inside:.0%} of its map and 10% of the picture" in text
    assert "<image" in text


def test_without_masks_one_line_says_what_it_takes(make_run, read_chapter, tmp_path):
    run = make_run(tmp_path, "segmentation=null")
    write_table(
        pd.DataFrame(columns=["model", "case", "inside", "area"]), run.table_file("grading", "attention")
    )
    assert "It takes a mask column" in read_chapter("grading_attention", run)
