import numpy as np
import pytest
import torch
from monai.metrics import compute_dice, compute_iou, compute_surface_dice
from scipy import ndimage
from sklearn.metrics import f1_score, jaccard_score

from synovia.segmentation.metrics import dice, iou, overlap_scores, surface_dice


def blobs(seed):
    """Two overlapping irregular masks that touch the array's edges."""
    rng = np.random.default_rng(seed)
    shared, *own = ndimage.gaussian_filter(rng.normal(size=(3, *rng.integers(8, 16, 3))), (0, 1.5, 1.5, 1.5))
    return [field > np.quantile(field, rng.uniform(0.5, 0.9)) for field in shared + own]


def test_a_cube_moved_by_two_voxels():
    reference = np.zeros((9, 9, 9), bool)
    reference[1:4, 1:4, 1:4] = True
    prediction = np.roll(reference, 2, axis=0)
    # They share one 3×3 face. Of a cube's 26 surface voxels, the 9 of that face lie on the other's
    # surface, the next 8 lie one voxel from it, and the last 9 lie two away.
    expected = {"dice": 18 / 54, "iou": 9 / 45, "surface_dice": 17 / 26}
    assert overlap_scores(reference, prediction) == pytest.approx(expected)
    assert surface_dice(reference, prediction, tolerance=0) == pytest.approx(9 / 26)
    assert surface_dice(reference, prediction, tolerance=2) == 1


def test_the_tolerance_is_euclidean():
    reference, prediction = np.zeros((2, 3, 3, 3), bool)
    reference[0, 0, 0] = prediction[0, 1, 1] = True
    assert surface_dice(reference, prediction, tolerance=1.4) == 0
    assert surface_dice(reference, prediction, tolerance=1.5) == 1


def test_empty_masks():
    empty, full = np.zeros((3, 4, 5), bool), np.ones((3, 4, 5), bool)
    assert set(overlap_scores(empty, empty).values()) == {1}
    assert set(overlap_scores(empty, full).values()) == {0}
    assert set(overlap_scores(full, empty).values()) == {0}


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.filterwarnings("ignore::FutureWarning:monai")
def test_scores_match_scikit_learn_and_monai(seed):
    reference, prediction = blobs(seed)
    pair = [torch.from_numpy(mask)[None, None] for mask in (prediction, reference)]
    assert dice(reference, prediction) == pytest.approx(f1_score(reference.ravel(), prediction.ravel()))
    assert iou(reference, prediction) == pytest.approx(jaccard_score(reference.ravel(), prediction.ravel()))
    assert dice(reference, prediction) == pytest.approx(compute_dice(*pair).item())
    assert iou(reference, prediction) == pytest.approx(compute_iou(*pair).item())
    for tolerance in (0, 1, 1.5, 3):
        expected = compute_surface_dice(*pair, [tolerance], include_background=True).item()
        assert surface_dice(reference, prediction, tolerance) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(10))
def test_scores_ignore_order_orientation_and_surrounding_background(seed):
    reference, prediction = blobs(seed)
    scores = overlap_scores(reference, prediction)
    assert overlap_scores(prediction, reference) == scores
    assert overlap_scores(reference.T[::-1], prediction.T[::-1]) == scores
    assert overlap_scores(np.pad(reference, (1, 4)), np.pad(prediction, (1, 4))) == scores


@pytest.mark.parametrize("metric", [dice, iou, surface_dice])
def test_masks_that_would_score_wrongly_are_refused(metric):
    mask = np.ones((2, 3, 4), bool)
    with pytest.raises(ValueError, match="differ in shape"):
        metric(mask, mask[:1])
    with pytest.raises(TypeError, match="boolean"):
        metric(mask, 2 * mask)
