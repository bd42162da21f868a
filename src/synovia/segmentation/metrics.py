"""How well two masks agree (the segmentation paper's equations 12 to 14).

Masks are boolean arrays of one shape. Every score is 1 when both are empty, and 0 when only one is.
"""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from synovia.data.reading import Spacing


def dice(reference: np.ndarray, prediction: np.ndarray) -> float:
    """Twice the overlap, over the sum of the two volumes."""
    overlap, total = _count_voxels(reference, prediction)
    return 2 * overlap / total if total else 1.0


def iou(reference: np.ndarray, prediction: np.ndarray) -> float:
    """The overlap, over the union."""
    overlap, total = _count_voxels(reference, prediction)
    return overlap / (total - overlap) if total else 1.0


def surface_dice(reference: np.ndarray, prediction: np.ndarray, tolerance: float = 1.0) -> float:
    """The share of both masks' surface voxels that lie within ``tolerance`` of the other surface.

    The tolerance is a Euclidean distance in voxels, not in millimetres.
    """
    _check_masks(reference, prediction)
    if not (reference.any() and prediction.any()):
        return float(reference.any() == prediction.any())
    first, second = _surfaces(reference, prediction)
    near = _count_near(first, second, tolerance) + _count_near(second, first, tolerance)
    return near / (len(first) + len(second))


def overlap_scores(reference: np.ndarray, prediction: np.ndarray) -> dict[str, float]:
    """The paper's three scores: ``dice``, ``iou`` and ``surface_dice``."""
    return {
        "dice": dice(reference, prediction),
        "iou": iou(reference, prediction),
        "surface_dice": surface_dice(reference, prediction),
    }


def distance_scores(
    reference: np.ndarray, prediction: np.ndarray, spacing_mm: Spacing, tolerance_mm: float
) -> dict[str, float]:
    """``surface_dice_mm``, and ``hd95_mm``: the larger of the two directed 95th percentiles of distance.

    Both are NaN without a full spacing. So is HD95 when one mask is empty and the other is not.
    """
    _check_masks(reference, prediction)
    if None in spacing_mm:
        return {"surface_dice_mm": np.nan, "hd95_mm": np.nan}
    if not (reference.any() and prediction.any()):
        agree = reference.any() == prediction.any()
        return {"surface_dice_mm": float(agree), "hd95_mm": 0.0 if agree else np.nan}
    first, second = (surface * np.array(spacing_mm) for surface in _surfaces(reference, prediction))
    directed = [_distances(first, second), _distances(second, first)]
    # Headers keep a spacing in float32, so a distance of exactly the tolerance can come out a hair over.
    is_near = np.concatenate(directed) <= tolerance_mm * (1 + 1e-6)
    hd95 = max(np.percentile(distances, 95) for distances in directed)
    return {"surface_dice_mm": float(is_near.mean()), "hd95_mm": float(hd95)}


def _distances(points: np.ndarray, surface: np.ndarray) -> np.ndarray:
    return KDTree(surface, balanced_tree=False, compact_nodes=False).query(points, workers=-1)[0]


def _surfaces(reference: np.ndarray, prediction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    (box,) = ndimage.find_objects((reference | prediction).view(np.uint8))
    return _surface(reference[box]), _surface(prediction[box])


def _check_masks(reference: np.ndarray, prediction: np.ndarray) -> None:
    # NumPy would broadcast unequal shapes and combine labels bit by bit, both without complaint.
    if reference.shape != prediction.shape:
        raise ValueError(f"The masks differ in shape: {reference.shape} and {prediction.shape}.")
    if reference.dtype != bool or prediction.dtype != bool:
        raise TypeError(f"The masks must be boolean, not {reference.dtype} and {prediction.dtype}.")


def _count_voxels(reference: np.ndarray, prediction: np.ndarray) -> tuple[int, int]:
    """The size of the overlap, and the sum of the masks' sizes."""
    _check_masks(reference, prediction)
    overlap = np.count_nonzero(reference & prediction)
    return int(overlap), int(np.count_nonzero(reference) + np.count_nonzero(prediction))


def _surface(mask: np.ndarray) -> np.ndarray:
    """The coordinates, (N, 3), of voxels that share a face with the background or the array's edge."""
    return np.argwhere(mask & ~ndimage.binary_erosion(mask))


def _count_near(points: np.ndarray, surface: np.ndarray, tolerance: float) -> int:
    # The bound keeps the search short for far-off points. It is exclusive, hence the margin.
    distances, _ = KDTree(surface).query(points, distance_upper_bound=tolerance + 1)
    return int(np.count_nonzero(distances <= tolerance))
