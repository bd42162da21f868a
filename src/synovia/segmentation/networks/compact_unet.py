"""A UNet of our own, built for the most Dice a second. It is the ``best`` recipe's network."""

import math
from itertools import pairwise

from torch import Tensor, nn

from synovia.segmentation.networks.blocks import HALF, Enlarge, stack_patches
from synovia.segmentation.networks.layers import Conv3, Pointwise, logit_layer, scale_channels
from synovia.segmentation.networks.unet3d import BatchNorm

_CELL = math.prod(HALF)
_CHANNELS_A_LEVEL, _FINE_CHANNELS = 32, 16


class CompactUNet(nn.Module):
    """A residual UNet that does little at full resolution, where a plain one spends over half of its time.

    Each 2×2×2 cell of voxels enters as eight channels. At the end, one thin block sets the edges by voxel.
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
        fine = max(8, scale_channels(_FINE_CHANNELS, width))  # Fewer would save next to no time.
        self.to_voxels, self.detail = Enlarge(channels[0], fine), _activated(Conv3(1, fine), fine)
        self.refine = _activated(Conv3(fine, fine), fine)
        self.predict = logit_layer(fine)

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
        x = self.to_voxels(x, volume.shape[2:]) + self.detail(volume)
        logits = self.predict(x + self.refine(x))
        return (logits,) if self.training else logits


def _activated(layer: nn.Module, channels: int) -> nn.Sequential:
    return nn.Sequential(layer, BatchNorm(channels), nn.ReLU(inplace=True))
