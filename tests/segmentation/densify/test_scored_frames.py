from types import SimpleNamespace

import pytest

from synovia.data.cohorts import load_prepared
from synovia.preparing import prepare_run
from synovia.segmentation import prediction
from synovia.segmentation.preparation import Grid


def test_a_network_that_finds_the_drawn_frames_alone_is_perfect_only_on_them(sparse, monkeypatch):
    """The stand-in gives the reference in the drawn frames, and nothing between them."""
    changes = "segmentation={networks: [unet3d], size: [12, 24, 32], folds: 2, test_share: 0.4}"
    rows = sparse.rows()
    rows.loc[0, ["mask", "labelled_frames"]] = rows["complete_mask"][0], ""
    sparse.save(rows.assign(split=["test" if row in ("V001", "V002") else "" for row in rows["patient"]]))
    run = prepare_run(sparse.study(changes, "grading=null"), sparse.path / "run")
    tested = run.cases("segmentation").query("split == 'test'")
    masks = (load_prepared(run, key, ["mask"])[0] for key in tested["prepared"])

    def probabilities(image):
        mask = next(masks).astype("float32")
        mask[[frame for frame in range(12) if frame % 4]] = 0
        return mask[None].repeat(2, axis=0)

    grid = Grid.of(run.study.segmentation, run.record["segmentation"]["orientation"])
    stand_in = SimpleNamespace(grid=grid, probabilities=probabilities)
    monkeypatch.setattr(prediction, "FoldSegmenters", lambda *_: stand_in)
    run.record["trained_on"] = "phantoms"  # so that only the test scans are outlined
    run.test_file("segmentation", "unet3d").parent.mkdir()
    prediction.score_test_set(run, "unet3d")

    scores = run.test("segmentation")
    assert list(scores["outlined_dice"].fillna(0)) == [0] + [1] * (len(tested) - 1)
    share = scores["predicted_mm3"] / scores["reference_mm3"]
    assert (share < 1).all()
    assert list(scores["scan_dice"]) == pytest.approx(list(2 * share / (1 + share)), abs=1e-4)
