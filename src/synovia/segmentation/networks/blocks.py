"""The blocks that Swin UNETR, UNETR++ and TransUNet are assembled from.

Feature maps are (B, C, D, H, W), stored channels-last; tokens are the same memory, as (B, D, H, W, C).
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from synovia.linear import Linear
from synovia.segmentation.networks.layers import Conv3, Pointwise, add
from synovia.segmentation.networks.norms import Norm

HALF = (2, 2, 2)


def reduced(size: Sequence[int], stride: Sequence[int]) -> tuple[int, ...]:
    """The grid that is left of ``size`` at ``stride``, with odd sides rounded up."""
    return tuple(math.ceil(side / step) for side, step in zip(size, stride, strict=True))


def stack_patches(x: Tensor, patch: Sequence[int] = HALF) -> Tensor:
    """Make a token of each patch: for 2×2×2, (B, D, H, W, C) to (B, D/2, H/2, W/2, 8C), rounding up."""
    frames, rows, columns = (-side % step for side, step in zip(x.shape[1:4], patch, strict=True))
    if frames or rows or columns:
        x = F.pad(x, (0, 0, 0, columns, 0, rows, 0, frames))
    patches = x.unflatten(3, (-1, patch[2])).unflatten(2, (-1, patch[1])).unflatten(1, (-1, patch[0]))
    return patches.permute(0, 1, 3, 5, 2, 4, 6, 7).flatten(4)


def join(*maps: Tensor) -> Tensor:
    """Concatenate feature maps' channels, so that neither the result nor its gradient changes layout."""
    return torch.cat([x.movedim(1, -1) for x in maps], dim=-1).movedim(-1, 1)


class Enlarge(Linear):
    """A transposed convolution whose stride is its kernel, ``patch``: one matrix product a voxel."""

    def __init__(self, in_channels: int, channels: int, patch: Sequence[int] = HALF) -> None:
        super().__init__(in_channels, math.prod(patch) * channels, bias=False)
        self.patch = patch

    def forward(self, x: Tensor, size: Sequence[int]) -> Tensor:  # type: ignore[override]
        """Map (B, C, d, h, w) to (B, channels, *size), cropping what was rounded up on the way down."""
        patches = super().forward(x.movedim(1, -1)).unflatten(-1, (*self.patch, -1))
        fine = patches.permute(0, 1, 4, 2, 5, 3, 6, 7).flatten(5, 6).flatten(3, 4).flatten(1, 2)
        return fine[:, : size[0], : size[1], : size[2]].contiguous().movedim(-1, 1)


class ResidualBlock(nn.Module):
    """Two 3×3×3 convolutions with instance norm and leaky ReLU, added to their input."""

    def __init__(self, in_channels: int, channels: int, *, affine: bool = False) -> None:
        super().__init__()
        self.convolve = nn.Sequential(
            Conv3(in_channels, channels),
            Norm(channels, affine=affine, slope=0.01),
            Conv3(channels, channels),
            Norm(channels, affine=affine),
        )
        self.shortcut = nn.Sequential()
        if in_channels != channels:
            self.shortcut.extend([Pointwise(in_channels, channels), Norm(channels, affine=affine)])

    def forward(self, x: Tensor) -> Tensor:
        return F.leaky_relu(add(self.convolve(x), self.shortcut(x)), inplace=True)


class UpBlock(nn.Module):
    """Enlarge features to their skip connection's grid, concatenate the two and apply ``convolve``."""

    def __init__(self, in_channels: int, channels: int, convolve: nn.Module) -> None:
        super().__init__()
        self.enlarge, self.convolve = Enlarge(in_channels, channels), convolve

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        return self.convolve(join(self.enlarge(x, skip.shape[2:]), skip))


class TransformerBlock(nn.Module):
    """``attention`` and a perceptron, each after a layer norm and added to its input (equation 1)."""

    def __init__(self, channels: int, attention: nn.Module) -> None:
        super().__init__()
        self.attend = nn.Sequential(nn.LayerNorm(channels), attention)
        self.mlp = nn.Sequential(
            nn.LayerNorm(channels),
            Linear(channels, 4 * channels),
            nn.GELU(),
            Linear(4 * channels, channels),
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attend(x)
        return x + self.mlp(x)


class PlaceWeights(nn.Module):
    """Learned values for each place on a ``grid``. On another grid they are stretched to fit, trilinearly."""

    def __init__(self, grid: Sequence[int], channels: int, std: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(std * torch.randn(1, channels, *grid))

    def forward(self, grid: Sequence[int]) -> Tensor:
        """The values on ``grid``, as tokens (1, D, H, W, C)."""
        if self.weight.shape[2:] == tuple(grid):
            return self.weight.movedim(1, -1)
        return F.interpolate(self.weight, tuple(grid), mode="trilinear").movedim(1, -1)
