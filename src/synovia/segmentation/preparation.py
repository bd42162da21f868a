"""From a scan to the network's grid and back. Training and prediction share this."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from synovia.data.volumes import Volume
from synovia.settings import Segmentation


@dataclass(frozen=True)
class Grid:
    """How a scan is laid on the network's grid of ``size`` (frames, rows, columns).

    A scan is first turned to ``orientation``, that of the study's first scan, so it does not matter how
    its file stores it. ``axes`` then names the stored axes that become frames, rows and columns.
    ``crop`` is the share of each of those that is kept, around the centre.
    """

    size: tuple[int, int, int]
    orientation: str | None
    axes: tuple[int, int, int]
    crop: tuple[float, float, float] | None = None

    @classmethod
    def of(cls, settings: Segmentation, orientation: str | None) -> "Grid":
        lateral_axis = 3 - settings.sweep_axis - settings.beam_axis
        axes = (settings.sweep_axis, settings.beam_axis, lateral_axis)
        return cls(settings.size, orientation, axes, settings.crop)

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

    def pixel_aspect(self, scan: Volume) -> float:
        """An upright pixel's height over its width; square if the file does not say."""
        spacing = scan.reoriented(self.orientation).spacing_mm
        height, width = spacing[self.axes[1]], spacing[self.axes[2]]
        return height / width if height and width else 1.0

    def image(self, scan: Volume) -> np.ndarray:
        """The network's input, with mean 0 and deviation 1."""
        image = _resize(self.cropped(scan.voxels, scan), self.size)
        return ((image - image.mean()) / image.std().clamp_min(1e-12)).numpy()

    def mask(self, mask: np.ndarray, scan: Volume) -> np.ndarray:
        return (_resize(self.cropped(mask, scan), self.size) >= 0.5).numpy()

    def restore(self, probability: np.ndarray, scan: Volume) -> np.ndarray:
        """Turn probabilities on the network's grid into a mask on the scan's own, empty outside the crop."""
        mask = np.zeros(self.upright(scan.voxels, scan).shape, bool)
        inside = mask[self.box(mask.shape)]
        inside[:] = (_resize(probability, inside.shape) > 0.5).numpy()
        return self.stored(mask, scan)


def _resize(voxels: np.ndarray, size: tuple[int, ...]) -> Tensor:
    """Trilinear, averaging where it shrinks so that speckle does not alias; torch offers that in 2D only."""
    frames = torch.from_numpy(np.array(voxels, np.float32, order="C"))
    frames = F.interpolate(frames[None], size[1:], mode="bilinear", antialias=True)[0].flatten(1)
    stack = F.interpolate(frames[None, None], (size[0], frames.shape[1]), mode="bilinear", antialias=True)
    return stack.reshape(size)
