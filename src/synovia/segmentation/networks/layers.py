"""Layers that the networks share. Feature maps are (B, C, D, H, W), stored channels-last."""

import math
from collections.abc import Sequence
from functools import lru_cache, reduce

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from synovia.linear import linear
from synovia.segmentation.networks.winograd import TILE, count_tiles, winograd_convolution

# The share of voxels that an untrained network calls foreground. Starting from a half, the first
# hundreds of steps would go on learning that most of a scan is background.
FOREGROUND_PRIOR = 0.02

# For a batch of one whose channels × frames × rows is no more than this, PyTorch's CPU convolution
# passes over oneDNN for a kernel that is up to 15 times slower.
_SLOW_KERNEL_LIMIT = 20480
# For the weights' gradient, oneDNN's fast kernel copies the input and one frame's 27 neighbourhoods. If
# those pass 1 GiB, it gives way to a reference kernel that needs over ten minutes at the paper's size.
_MOST_VALUES = 250_000_000
# From this many channels, Winograd's algorithm is the quicker in training. AVX-512 doubles the speed of the
# direct kernel and not that of the transforms.
_WINOGRAD_CHANNELS = 72 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 24


def scale_channels(channels: int, width: float) -> int:
    """Scale one of the paper's channel counts, leaving enough for a norm across channels to work."""
    return max(4, round(channels * width))


def add(fresh: Tensor, other: Tensor) -> Tensor:
    """The sum of two maps. With gradients off it overwrites ``fresh``, which saves new memory."""
    return fresh + other if torch.is_grad_enabled() else fresh.add_(other)


class Conv3(nn.Conv3d):
    """A 3×3×3 convolution that keeps the size. ``dilation`` applies within each frame only."""

    def __init__(self, in_channels: int, out_channels: int, *, dilation: int = 1, bias: bool = False) -> None:
        spread = (1, dilation, dilation)
        super().__init__(in_channels, out_channels, 3, padding=spread, dilation=spread, bias=bias)

    def forward(self, x: Tensor) -> Tensor:
        if not x.is_cpu:
            return super().forward(x)
        if self._suits_winograd(x):
            out = winograd_convolution(x, self.weight, self.dilation[1])
            return out if self.bias is None else add(out, self.bias.view(-1, 1, 1, 1))
        batch, channels, frames, rows, _ = x.shape
        if batch > 1 or frames < 4 or channels * frames * rows > _SLOW_KERNEL_LIMIT:
            return super().forward(x)
        # Two overlapping halves make a batch of two, which gets the fast kernel. They are cut with
        # the channels last, or the slices' gradients would come back in the default layout.
        half, x = (frames + 1) // 2, x.movedim(1, -1)
        halves = torch.cat([x[:, : half + 1], x[:, -half - 1 :]]).movedim(-1, 1)
        joined = super().forward(halves).movedim(1, -1).flatten(0, 1)
        front, _, back = joined.split([half, 2 + frames % 2, frames - half])
        return torch.cat([front, back])[None].movedim(-1, 1)

    def _suits_winograd(self, x: Tensor) -> bool:
        """Its transforms pay off with enough channels, enough tiles and little padding."""
        batch, channels, frames, rows, columns = x.shape
        if x.element_size() < 4 or torch.is_autocast_enabled("cpu"):  # they would round too much
            return False
        if x.requires_grad and channels * (frames + 27) * rows * columns > _MOST_VALUES:
            return True
        tiles = count_tiles(x.shape[2:], self.dilation[1])
        filled = frames * rows * columns / (tiles * TILE**3)
        # The transforms' cost goes with the sum of the channels, and the saving with their product.
        mean_channels = 2 * channels * self.out_channels / (channels + self.out_channels)
        fewest = _WINOGRAD_CHANNELS * (1 if x.requires_grad else 1.5)
        return batch * tiles >= 48 and filled * mean_channels >= fewest


class Pointwise(nn.Linear):
    """A 1×1×1 convolution of feature maps, as if all were upsampled to the finest and concatenated.

    Both steps are linear, so each map is convolved on its own grid and the results are upsampled
    and added. That gives the same answer for less arithmetic, and never stores the concatenation.
    """

    def __init__(self, in_channels: int, out_channels: int, *, bias: bool = False) -> None:
        super().__init__(in_channels, out_channels, bias=bias)

    def forward(self, *maps: Tensor) -> Tensor:
        size = max(x.shape[2:] for x in maps)
        weights = self.weight.split([x.shape[1] for x in maps], dim=1)
        biases = [self.bias, *[None] * (len(maps) - 1)]
        parts = (
            upsample(linear(x.movedim(1, -1), weight, bias).movedim(-1, 1), size)
            for x, weight, bias in zip(maps, weights, biases, strict=True)
        )
        return reduce(add, parts)


def logit_layer(channels: int) -> Pointwise:
    """The last layer of a network or side output: features to one logit a voxel."""
    layer = Pointwise(channels, 1, bias=True)
    nn.init.constant_(layer.bias, math.log(FOREGROUND_PRIOR / (1 - FOREGROUND_PRIOR)))
    return layer


def upsample(x: Tensor, size: Sequence[int]) -> Tensor:
    """Undo halvings, trilinearly: (B, C, d, h, w) to (B, C, *size).

    Halving rounds an odd side up, so each axis is enlarged by a power of two and then cropped;
    stretching it to fit would shift the features. One matrix product for each axis is faster than
    ``F.interpolate``, above all in the backward pass.
    """
    x = x.movedim(1, -1)
    for axis in (3, 2, 1):
        shape, wanted = x.shape, size[axis - 1]
        if shape[axis] > wanted:
            x = x.narrow(axis, 0, wanted)
        elif shape[axis] < wanted:
            matrix = _interpolation_matrix(shape[axis], wanted, x.device).to(x.dtype)
            lines = x.reshape(math.prod(shape[:axis]), shape[axis], -1)
            lines = lines[..., 0] @ matrix.T if lines.shape[-1] == 1 else matrix @ lines
            x = lines.view(*shape[:axis], wanted, *shape[axis + 1 :])
    return x.movedim(-1, 1)


@lru_cache(maxsize=256)
@torch.inference_mode(False)  # A tensor cached during inference must still be usable in training.
def _interpolation_matrix(length: int, wanted: int, device: torch.device) -> Tensor:
    """The weights, (wanted, length), of linear interpolation along one axis."""
    factor = 2 ** math.ceil(math.log2(wanted / length))
    impulses = torch.eye(length, device=device)[None]
    return F.interpolate(impulses, scale_factor=factor, mode="linear")[0, :, :wanted].T.contiguous()
