"""Train on patches of a scan, and predict a whole one through sliding windows."""

from collections.abc import Sequence
from itertools import product
from math import ceil, prod

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

SIDE_MULTIPLE = 8  # sides that halve evenly
_FOREGROUND_SHARE = 1 / 3
_OVERHANG = 2  # voxels by which a patch may pass the scan's edge, so that even a small scan is shifted about
_TAKEN_WHOLE = 1.5  # a side of up to this many patches is not worth a second window
_OVERLAP = 0.25


def patches_per_scan(size: Sequence[int], patch: Sequence[int] | None) -> int:
    """How many patches an epoch takes of each scan: enough to add up to a typical one."""
    return max(1, round(prod(size) / prod(patch or size)))


def voxels_in_windows(size: Sequence[int], patch: Sequence[int]) -> int:
    """How many voxels pass through the network when it predicts a scan of ``size``."""
    return prod(side * len(starts) for side, starts in map(_windows_along, size, patch))


def cut(voxels: Tensor, start: Sequence[int], size: Sequence[int]) -> Tensor:
    """The box of ``size`` at ``start`` in (..., D, H, W), with zeros where it lies outside."""
    sides = zip(start, size, voxels.shape[-3:], strict=True)
    return F.pad(voxels, [n for at, side, whole in reversed(list(sides)) for n in (-at, at + side - whole)])


def draw_start(mask: np.ndarray, patch: Sequence[int]) -> list[int]:
    """Where a training patch starts. A third are centred on the outline, which is a small part of a scan."""
    spare = np.subtract(mask.shape, patch)
    low, high = np.minimum(spare, 0) - _OVERHANG, np.maximum(spare, 0) + _OVERHANG
    if torch.rand(()) < _FOREGROUND_SHARE and len(inside := np.flatnonzero(mask)):
        centre = np.unravel_index(inside[int(torch.randint(len(inside), ()))], mask.shape)
        return np.clip(centre - np.floor_divide(patch, 2), low, high).tolist()
    return [int(torch.randint(first, last + 1, ())) for first, last in zip(low, high, strict=True)]


class Windowed(nn.Module):
    """A network that trains on patches. Outside training, it slides over a scan of any size."""

    def __init__(self, network: nn.Module, patch: Sequence[int]) -> None:
        super().__init__()
        self.network, self.patch = network, patch

    def forward(self, volume: Tensor) -> Tensor | tuple[Tensor, ...]:
        """Map (B, 1, D, H, W) to logits of the same shape. Each window counts most at its centre."""
        if self.training:
            return self.network(volume)
        window, starts = zip(*map(_windows_along, volume.shape[2:], self.patch), strict=True)
        frames, rows, columns = (_bell(side, volume.device) for side in window)
        weight = frames[:, None, None] * rows[:, None] * columns
        logits, total = torch.zeros_like(volume), torch.zeros_like(volume[0, 0])
        for start in product(*starts):
            found = self.network(cut(volume, start, window))
            sides = list(zip(start, window, total.shape, strict=True))
            in_scan = tuple(slice(max(at, 0), at + side) for at, side, _ in sides)
            in_window = tuple(slice(max(-at, 0), whole - at) for at, _, whole in sides)
            logits[:, :, *in_scan] += (found * weight)[:, :, *in_window]
            total[in_scan] += weight[in_window]
        return logits / total


def _windows_along(length: int, patch: int) -> tuple[int, list[int]]:
    """The windows' side along one axis, and where each starts."""
    if length <= _TAKEN_WHOLE * patch:
        side = patch if length <= patch else SIDE_MULTIPLE * ceil(length / SIDE_MULTIPLE)
        return side, [(length - side) // 2]
    steps = ceil((length - patch) / ((1 - _OVERLAP) * patch))
    return patch, [round(step * (length - patch) / steps) for step in range(steps + 1)]


def _bell(side: int, device: torch.device) -> Tensor:
    """A Gaussian whose deviation is an eighth of ``side``, as in nnU-Net."""
    return torch.exp(-0.5 * torch.linspace(-4, 4, side, device=device) ** 2)
