from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from synovia.grading import showcase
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
    assert f"holds {inside:.1%} of its map and 10.0% of the picture" in text
    assert "<image" in text


def test_a_tuned_variant_that_gives_the_headline_is_the_one_explained(
    make_run, read_chapter, tmp_path, monkeypatch
):
    run = make_run(tmp_path, "segmentation=null", "grading={ordinal_weights: [1], folds: 1}")
    path = run.fold("grading", "swin_t+ordinal_weight=1", 1).history
    write_table(pd.read_csv(path).assign(validation_score=0.9), path)
    picture, mask = np.zeros((3, 8, 8), np.uint8), np.eye(8, dtype=bool)
    run.cache.mkdir()
    arrays = {"grey": picture, "doppler": picture, "has_doppler": False, "aspect": 1, "mask": mask}
    np.savez(run.prepared_file(run.cases("grading")["prepared"][0]), **arrays, width_mm=np.nan)

    def graders(_, model):
        """The tuned model looks at the mask alone, and the main one everywhere else."""
        looked = np.stack([mask == ("+" in model), np.zeros((8, 8))])
        return SimpleNamespace(explain=lambda views, _: [looked for _ in views])

    monkeypatch.setattr(showcase, "FoldGraders", graders)
    showcase.save_attention(run)
    text = read_chapter("grading_attention", run)
    assert "Swin-T (λ = 1) looks inside the reference mask more" in text
    assert "holds 100.0% of its map" in text


def test_without_masks_one_line_says_what_it_takes(make_run, read_chapter, tmp_path):
    run = make_run(tmp_path, "segmentation=null")
    write_table(
        pd.DataFrame(columns=["model", "case", "inside", "area"]), run.table_file("grading", "attention")
    )
    assert "It takes a mask column" in read_chapter("grading_attention", run)
