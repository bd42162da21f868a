"""A UNet of our own, built for the most Dice a second. It is the ``best`` recipe's network."""

import math
from itertools import pairwise

from torch import Tensor, nn

from synovia.segmentation.networks.blocks import HALF, Enlarge, stack_patches
from synovia.segmentation.networks.layers import FOREGROUND_PRIOR, Conv3, Pointwise, scale_channels
from synovia.segmentation.networks.unet3d import BatchNorm

_CELL = math.prod(HALF)
_CHANNELS_A_LEVEL = 32


class CompactUNet(nn.Module):
    """A residual UNet that never works at full resolution, where a plain one spends over half of its time.

    Each 2×2×2 cell of voxels enters as eight channels and leaves as eight logits, so no detail is lost.
    ``levels`` counts the halvings, that first one included. Skips are added, not concatenated.
    """

    def __init__(self, width: float = 1.0, levels: int = 4) -> None:
        super().__init__()
        channels = [scale_channels(_CHANNELS_A_LEVEL * (level + 1), width) for level in range(levels)]
        self.entries = nn.ModuleList(
            [_activated(Conv3(_CELL, channels[0]), channels[0])]
            + [_activated(Pointwise(_CELL * fine, coarse), coarse) for fine, coarse in pairwise(channels)]
        )
        self.encoders = nn.ModuleList(_activated(Conv3(count, count), count) for count in channels)
        self.decoders = nn.ModuleList(_activated(Conv3(count, count), count) for count in channels)
        self.enlargers = nn.ModuleList(Enlarge(coarse, fine) for fine, coarse in pairwise(channels))
        self.logits = Conv3(channels[0], _CELL, bias=True)
        assert self.logits.bias is not None
        nn.init.constant_(self.logits.bias, math.log(FOREGROUND_PRIOR / (1 - FOREGROUND_PRIOR)))

    def forward(self, volume: Tensor) -> Tensor | tuple[Tensor]:
        """Map (B, 1, D, H, W) to logits of the same shape."""
        x, skips = volume, []
        for enter, encode in zip(self.entries, self.encoders, strict=True):
            x = enter(stack_patches(x.movedim(1, -1)).movedim(-1, 1))
            x = x + encode(x)
            skips.append(x)
        for level, skip in reversed(list(enumerate(skips))):
            if level < len(self.enlargers):
                x = skip + self.enlargers[level](x, skip.shape[2:])
            x = x + self.decoders[level](x)
        cells = self.logits(x).movedim(1, -1).unflatten(-1, HALF)  # (B, d, h, w, 2, 2, 2)
        voxels = cells.permute(0, 1, 4, 2, 5, 3, 6).flatten(5, 6).flatten(3, 4).flatten(1, 2)
        logits = voxels[:, None, : volume.shape[2], : volume.shape[3], : volume.shape[4]]
        return (logits,) if self.training else logits


def _activated(layer: nn.Module, channels: int) -> nn.Sequential:
    return nn.Sequential(layer, BatchNorm(channels), nn.ReLU(inplace=True))
