"""Choose a study's grid, patches, network depth and length of training from its development scans.

The rules follow nnU-Net's (Isensee and others, 2021). None of them looks at the machine or the clock.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import floor, log2, prod
from typing import Any

import numpy as np

from synovia.data.volumes import Volume
from synovia.segmentation.patches import SIDE_MULTIPLE, patches_per_scan
from synovia.segmentation.preparation import Grid
from synovia.settings import Segmentation

GRID_VOXELS = 64 * 256 * 256  # the paper's
PATCH_VOXELS = 2**20
VOXELS_TRAINED_ON = 200_000_000  # by each fold
FEWEST_EPOCHS, MOST_EPOCHS = 20, 150
_SHORTEST_SIDE, _LONGEST_SIDE = 4, 1024
_COARSEST_SIDE = 6  # the network halves a patch for as long as its longest side stays at least this
_MOSTLY_BLANK = 0.25


@dataclass(frozen=True)
class Survey:
    """What planning needs of one scan, upright and cropped. A step that is not known is NaN."""

    shape: tuple[int, ...]
    steps_mm: np.ndarray
    blank_share: float

    @classmethod
    def of(cls, scan: Volume, grid: Grid) -> "Survey":
        voxels = grid.cropped(scan.voxels, scan)
        return cls(voxels.shape, grid.steps_mm(scan), float(np.mean(voxels == voxels.min())))


def plan(surveys: Sequence[Survey], settings: Segmentation, training_scans: float) -> dict[str, Any]:
    """Values for the settings in ``settings.auto``. Each follows from those before it, chosen or set."""
    chosen: dict[str, Any] = {}

    def settle(name: str, value: Any) -> Any:
        return chosen.setdefault(name, value) if name in settings.auto else getattr(settings, name)

    size, voxel_mm = _grid(surveys, settings)
    size = settle("size", size)
    settle("voxel_mm", voxel_mm)
    patch = settle("patch", _patch(size)) or size
    settle("levels", max(1, floor(log2(max(patch) / _COARSEST_SIDE))))
    is_blank = np.median([survey.blank_share for survey in surveys]) > _MOSTLY_BLANK
    settle("normalise", "field" if is_blank else "scan")
    epochs = VOXELS_TRAINED_ON / (training_scans * patches_per_scan(size, patch) * prod(patch))
    settle("epochs", min(max(round(epochs), FEWEST_EPOCHS), MOST_EPOCHS))
    return chosen


def _grid(surveys: Sequence[Survey], settings: Segmentation) -> tuple[tuple[int, ...], tuple[Any, ...]]:
    """The median scan's size on the grid, and the grid's steps: None along an axis that no scan measures."""
    shapes, all_steps = np.array([s.shape for s in surveys]), np.array([s.steps_mm for s in surveys])
    steps, extent = (
        np.ma.median(np.ma.masked_invalid(each), axis=0).filled(np.nan)
        for each in (all_steps, shapes * all_steps)
    )
    if "voxel_mm" not in settings.auto:
        steps = np.array(settings.voxel_mm, float)
    size = np.where(np.isnan(extent / steps), np.median(shapes, axis=0), extent / steps)
    if "size" not in settings.auto:
        size = np.array(settings.size, float)
    elif "voxel_mm" in settings.auto:
        # The finest axis gives way first. Without a full spacing, the longest is taken for that.
        while size.prod() > GRID_VOXELS or size.max() > _LONGEST_SIDE:
            by_length = np.isnan(extent).any() or size.max() > _LONGEST_SIDE
            size[size.argmax() if by_length else (extent / size).argmin()] *= 0.99
    return (
        tuple(size.round().clip(_SHORTEST_SIDE, _LONGEST_SIDE).astype(int).tolist()),
        tuple(None if np.isnan(step) else float(f"{step:.4g}") for step in extent / size),
    )


def _patch(size: Sequence[int]) -> tuple[int, ...]:
    """Nearly all of the median scan, or as much as ``PATCH_VOXELS`` allows, trimming the longest side."""
    patch = [side - side % SIDE_MULTIPLE or side for side in size]
    while prod(patch) > PATCH_VOXELS:
        patch[patch.index(max(patch))] -= SIDE_MULTIPLE
    return tuple(patch)
