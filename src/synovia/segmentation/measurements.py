"""The greatest thickness of a mask."""

from dataclasses import replace
from itertools import product

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial import KDTree

from synovia.data.volumes import Volume

_REFINED = 8  # of the deepest voxels, within which a better centre is sought
_SHIFTS = np.array(list(product(np.linspace(-0.5, 0.5, 5), repeat=3)))


def greatest_thickness_mm(mask: np.ndarray, scan: Volume) -> float:
    """The diameter of the largest ball that fits in the mask; NaN if the scan lacks a spacing.

    A ball fits if it holds the centre of no voxel outside the mask, and is no wider than the mask is along
    any of the three axes through its centre. The first rule alone would make a slab one voxel too thick.
    """
    upright = replace(scan, voxels=mask).reoriented("LPS")  # so that ties fall alike in every orientation
    if None in upright.spacing_mm:
        return np.nan
    if not mask.any():
        return 0.0
    steps = np.array(upright.spacing_mm, float)
    (box,) = ndimage.find_objects(upright.voxels.view(np.uint8))
    inside = np.pad(upright.voxels[box], 1)

    depth = _depth_mm(inside, steps)
    # The second rule takes at most one step off a diameter, so shallower voxels cannot win.
    voxels = np.argwhere(depth >= max(depth.max() - steps.max(), steps.min() / 2))
    widths = np.min([_run_lengths(inside, voxels, axis) * steps[axis] for axis in range(3)], axis=0)
    best = np.argsort(-np.minimum(2 * depth[tuple(voxels.T)], widths), kind="stable")[:_REFINED]
    return max(
        float(min(2 * _refined_depth_mm(inside, voxels[at], depth[tuple(voxels[at])], steps), widths[at]))
        for at in best
    )


def _depth_mm(inside: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Each voxel's distance to the nearest one outside. ITK is faster and leaner at this than SciPy."""
    outside = sitk.GetImageFromArray((~inside).view(np.uint8))
    outside.SetSpacing(steps[::-1].tolist())
    return sitk.GetArrayFromImage(sitk.SignedMaurerDistanceMap(outside, False, False, True))


def _run_lengths(inside: np.ndarray, voxels: np.ndarray, axis: int) -> np.ndarray:
    """The length, in voxels, of the unbroken line along ``axis`` through each of ``voxels`` (N, 3)."""
    order = [*np.delete(range(3), axis), axis]
    lines = inside.transpose(order)
    flat = lines.ravel()
    edges = np.flatnonzero(flat[1:] != flat[:-1])  # the padding ends every run within its line
    after = edges.searchsorted(np.ravel_multi_index(tuple(voxels.T[order]), lines.shape))
    return edges[after] - edges[after - 1]


def _refined_depth_mm(inside: np.ndarray, voxel: np.ndarray, depth: float, steps: np.ndarray) -> float:
    """The greatest depth within one voxel, whose own centre lies ``depth`` deep."""
    reach = np.ceil((depth + np.linalg.norm(steps)) / steps).astype(int)
    start = np.maximum(voxel - reach, 0)
    near = inside[tuple(map(slice, start, voxel + reach + 1))]
    walls = np.argwhere(ndimage.binary_dilation(near) & ~near) + start
    return float(KDTree(walls * steps).query((voxel + _SHIFTS) * steps)[0].max())
