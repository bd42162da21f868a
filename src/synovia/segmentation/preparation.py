"""From a scan to the network's grid and back. Training and prediction share this."""

from dataclasses import dataclass, replace
from math import prod

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from synovia.data.reading import Spacing, describe_shape, describe_spacing
from synovia.data.volumes import Volume
from synovia.errors import InputError
from synovia.settings import Segmentation

_MOST_TIMES_TYPICAL = 8  # along an axis. A spacing in the wrong unit is out by ten or more.
_MOST_TIMES_TYPICAL_VOLUME = 30


@dataclass(frozen=True)
class Grid:
    """How a scan is laid on the network's grid of ``size`` (frames, rows, columns).

    A scan is first turned to ``orientation``, that of the study's first scan, so it does not matter how
    its file stores it. ``axes`` then names the stored axes that become frames, rows and columns.
    ``crop`` is the share of each of those that is kept, around the centre.
    Along an axis whose step both ``voxel_mm`` and the scan give, the scan is resampled to that step, so it
    keeps its proportions and ``size`` is only typical.
    """

    size: tuple[int, int, int]
    orientation: str | None
    axes: tuple[int, int, int]
    crop: tuple[float, float, float] | None = None
    voxel_mm: Spacing = (None, None, None)
    normalise: str = "scan"

    @classmethod
    def of(cls, settings: Segmentation, orientation: str | None) -> "Grid":
        lateral_axis = 3 - settings.sweep_axis - settings.beam_axis
        axes = (settings.sweep_axis, settings.beam_axis, lateral_axis)
        return cls(settings.size, orientation, axes, settings.crop, settings.voxel_mm, settings.normalise)

    def upright(self, voxels: np.ndarray, scan: Volume) -> np.ndarray:
        """Turn an array on the scan's grid to (frames, rows, columns), at full resolution."""
        return replace(scan, voxels=voxels).reoriented(self.orientation).voxels.transpose(self.axes)

    def stored(self, upright: np.ndarray, scan: Volume) -> np.ndarray:
        """Undo ``upright``."""
        turned = replace(scan.reoriented(self.orientation), voxels=upright.transpose(np.argsort(self.axes)))
        return turned.reoriented(scan.orientation).voxels

    def box(self, shape: tuple[int, ...]) -> tuple[slice, ...]:
        """The part of an upright scan of ``shape`` that the crop keeps."""
        kept = [
            max(1, round(side * share)) for side, share in zip(shape, self.crop or (1, 1, 1), strict=True)
        ]
        return tuple(slice((side - n) // 2, (side + n) // 2) for side, n in zip(shape, kept, strict=True))

    def cropped(self, voxels: np.ndarray, scan: Volume) -> np.ndarray:
        upright = self.upright(voxels, scan)
        return upright[self.box(upright.shape)]

    def steps_mm(self, scan: Volume) -> np.ndarray:
        """The scan's own steps between upright frames, rows and columns; NaN where it does not say."""
        return np.array(_bare(scan).reoriented(self.orientation).spacing_mm, float)[list(self.axes)]

    def extent_mm(self, scan: Volume) -> np.ndarray:
        """The lengths of the upright scan's part inside the crop; NaN where it does not say."""
        return self.steps_mm(scan) * self.cropped(scan.voxels, scan).shape

    def shape(self, scan: Volume) -> tuple[int, ...]:
        """The scan's size on this grid."""
        if not any(self.voxel_mm):
            return self.size
        sides = self.extent_mm(scan) / np.array(self.voxel_mm, float)
        times = np.nan_to_num(sides / self.size, nan=1)
        if max(*times, *1 / times) > _MOST_TIMES_TYPICAL or times.prod() > _MOST_TIMES_TYPICAL_VOLUME:
            typical = np.array(self.voxel_mm, float) * self.size
            raise InputError(
                f"At a spacing of {describe_spacing(scan.spacing_mm)}, this scan of "
                f"{describe_shape(scan.voxels.shape)} voxels is {_lengths(self.extent_mm(scan))} mm, where "
                f"the study's scans are about {_lengths(typical)} mm. Correct the spacing in its file."
            )
        return tuple(np.maximum(2, np.rint(times * self.size)).astype(int).tolist())

    def pixel_aspect(self, scan: Volume) -> float:
        """An upright pixel's height over its width; square if the file does not say."""
        _, height, width = self.steps_mm(scan)
        return float(np.nan_to_num(height / width, nan=1))

    def image(self, scan: Volume) -> np.ndarray:
        """The network's input, with mean 0 and deviation 1 over the scan, or over its field of view."""
        image = counted = _resize(self.cropped(scan.voxels, scan), self.shape(scan))
        if self.normalise == "field":
            field = image[image > image.min().lerp(image.max(), 1e-3)]
            counted = field if field.numel() > 1 and field.std() > 1e-3 * image.std() else image
        return ((image - counted.mean()) / counted.std().clamp_min(1e-12)).numpy()

    def mask(self, mask: np.ndarray, scan: Volume) -> np.ndarray:
        return (_resize(self.cropped(mask, scan), self.shape(scan)) >= 0.5).numpy()

    def restore(self, probability: np.ndarray, scan: Volume) -> np.ndarray:
        """Turn probabilities on the network's grid into a mask on the scan's own, empty outside the crop."""
        mask = np.zeros(self.upright(scan.voxels, scan).shape, bool)
        inside = mask[self.box(mask.shape)]
        inside[:] = (_resize(probability, inside.shape) > 0.5).numpy()
        return self.stored(mask, scan)


def _bare(scan: Volume) -> Volume:
    """The scan with one voxel, which is quick to turn."""
    return replace(scan, voxels=scan.voxels[:1, :1, :1])


def _lengths(extent_mm: np.ndarray) -> str:
    return "×".join("?" if np.isnan(length) else f"{length:.4g}" for length in extent_mm)


def _resize(voxels: np.ndarray, size: tuple[int, ...]) -> Tensor:
    """Trilinear, averaging where it shrinks so that speckle does not alias.

    One matrix product an axis, starting with the axis that shrinks most, which leaves least for the others.
    """
    values = torch.from_numpy(np.array(voxels, np.float32, order="C"))
    for axis in np.argsort(np.divide(size, values.shape), kind="stable"):
        shape, length = values.shape, values.shape[axis]
        if length != size[axis]:
            impulses = torch.eye(length)[None, None]
            weights = F.interpolate(impulses, (length, size[axis]), mode="bilinear", antialias=True)[0, 0]
            lines = values.view(prod(shape[:axis]), length, -1)
            lines = lines[..., 0] @ weights if axis == 2 else weights.T @ lines
            values = lines.reshape(*shape[:axis], size[axis], *shape[axis + 1 :]).contiguous()
    return values
