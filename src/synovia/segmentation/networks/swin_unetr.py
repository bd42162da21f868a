"""Swin UNETR (section 2.3.3 of the segmentation paper): the Swin encoder and a convolutional decoder."""

from itertools import pairwise

from torch import Tensor, nn

from synovia.segmentation.networks.blocks import ResidualBlock, UpBlock, stack_patches
from synovia.segmentation.networks.layers import logit_layer
from synovia.segmentation.networks.swin import SwinEncoder, normalised_map, patch_merging


class SwinUNETR(nn.Module):
    """Five residual decoder blocks, fed by the volume, its embedded patches and four patch mergings.

    With the same weights it computes what MONAI's ``SwinUNETR(downsample="mergingv2")`` does.
    """

    def __init__(self, *, width: float = 1.0, feature_size: int = 48, window: int = 7) -> None:
        super().__init__()
        self.encoder = SwinEncoder(feature_size, window, width)
        *fine, coarse = self.encoder.channels
        self.last_merging = patch_merging(coarse)
        self.skips = nn.ModuleList(
            [
                ResidualBlock(1, fine[0]),
                *(ResidualBlock(channels, channels) for channels in fine),
                nn.Identity(),
                ResidualBlock(2 * coarse, 2 * coarse),
            ]
        )
        self.decoder = nn.ModuleList(
            UpBlock(in_channels, channels, ResidualBlock(2 * channels, channels))
            for in_channels, channels in pairwise([2 * coarse, coarse, *reversed(fine), fine[0]])
        )
        self.predict = logit_layer(fine[0])

    def forward(self, volume: Tensor) -> Tensor | tuple[Tensor, ...]:
        """Map (B, 1, D, H, W) to logits of that shape; in training mode, to a tuple of them alone."""
        entering, leaving = zip(*self.encoder.stage_tokens(volume), strict=True)
        merged = [*entering, self.last_merging(stack_patches(leaving[-1]))]
        skips = [
            block(x) for block, x in zip(self.skips, [volume, *map(normalised_map, merged)], strict=True)
        ]
        x = skips.pop()
        for block in self.decoder:
            x = block(x, skips.pop())
        logits = self.predict(x)
        return (logits,) if self.training else logits
