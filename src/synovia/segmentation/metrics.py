"""How well two masks agree (the segmentation paper's equations 12 to 14).

Masks are boolean arrays of one shape. Every score is 1 when both are empty, and 0 when only one is.
"""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree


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
    (box,) = ndimage.find_objects((reference | prediction).view(np.uint8))
    first, second = _surface(reference[box]), _surface(prediction[box])
    near = _count_near(first, second, tolerance) + _count_near(second, first, tolerance)
    return near / (len(first) + len(second))


def overlap_scores(reference: np.ndarray, prediction: np.ndarray) -> dict[str, float]:
    """The paper's three scores: ``dice``, ``iou`` and ``surface_dice``."""
    return {
        "dice": dice(reference, prediction),
        "iou": iou(reference, prediction),
        "surface_dice": surface_dice(reference, prediction),
    }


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
