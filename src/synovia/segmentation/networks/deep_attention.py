"""The deep-attention head, which turns a backbone's feature pyramid into logits.

It follows sections 2.3.2 and 2.3.6 of the segmentation paper and keeps their terms: each level of the
pyramid gives single-layer features (SLF), and all of them together the multi-layer features (MLF).
"""

from collections.abc import Callable, Sequence

from torch import Tensor, nn

from synovia.segmentation.networks.layers import Conv3, Pointwise, logit_layer, scale_channels, upsample
from synovia.segmentation.networks.norms import Norm

ASPP_RATES = (1, 6, 12, 18)


def norm_and_prelu(channels: int) -> nn.Module:
    return Norm(channels, groups=channels // 2, slope=0.25, learn_slope=True)


def conv_block(channels: int, dilation: int = 1) -> nn.Sequential:
    return nn.Sequential(Conv3(channels, channels, dilation=dilation), norm_and_prelu(channels))


class Merge(nn.Module):
    """Merge feature maps on the finest of their grids: a 1×1×1 convolution, then ``layers``."""

    def __init__(self, in_channels: int, channels: int, *layers: nn.Module) -> None:
        super().__init__()
        self.mix = Pointwise(in_channels, channels)
        self.layers = nn.Sequential(norm_and_prelu(channels), *layers)

    def forward(self, *maps: Tensor) -> Tensor:
        return self.layers(self.mix(*maps))


class AttentionModule(nn.Module):
    """Refine one level's SLF with the part of the MLF that it attends to (equations 5 and 6)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.score = Merge(2 * channels, channels, conv_block(channels), Conv3(channels, channels, bias=True))
        self.refine = Merge(2 * channels, channels, conv_block(channels), conv_block(channels))

    def forward(self, slf: Tensor, mlf: Tensor) -> Tensor:
        """Map ``slf`` (B, C, d, h, w) and ``mlf`` (B, C, D, H, W) to attentive features (B, C, D, H, W)."""
        return self.refine(slf, self.score(slf, mlf).sigmoid() * mlf)


class DeepAttentionHead(nn.Module):
    """A feature pyramid, an attention module for each level, and atrous spatial pyramid pooling (ASPP)."""

    def __init__(
        self, level_channels: Sequence[int], width: float, predict: Callable[[int], nn.Module] = logit_layer
    ) -> None:
        """``predict`` builds the last layer, given the number of channels that it receives."""
        super().__init__()
        lateral = scale_channels(128, width)
        channels = 2 * scale_channels(32, width)  # Even, since each norm group is a pair of channels.
        all_levels = len(level_channels) * channels
        self.laterals = nn.ModuleList(Pointwise(count, lateral) for count in level_channels)
        self.to_slf = nn.ModuleList(Merge(lateral, channels) for _ in level_channels)
        self.to_mlf = Merge(all_levels, channels, conv_block(channels), conv_block(channels))
        self.attention = nn.ModuleList(AttentionModule(channels) for _ in level_channels)
        self.merge_levels = Merge(all_levels, channels)
        self.aspp = nn.ModuleList(conv_block(channels, rate) for rate in ASPP_RATES)
        self.merge_rates = Merge(len(ASPP_RATES) * channels, channels)
        self.predict = predict(channels)
        self.predict_sides = nn.ModuleList(logit_layer(channels) for _ in range(2 * len(level_channels)))

    def forward(
        self, levels: Sequence[Tensor], size: Sequence[int], *details: Tensor
    ) -> Tensor | tuple[Tensor, ...]:
        """Map a backbone's ``levels``, each (B, C, d, h, w) and the finest first, to logits (B, 1, *size).

        In training mode the logits of each level's SLF follow, then those of each attention module.
        ``details`` go straight to the last layer.
        """
        slfs = self.single_layer_features(levels)
        mlf = self.to_mlf(*slfs)
        attentive = [attend(slf, mlf) for attend, slf in zip(self.attention, slfs, strict=True)]
        merged = self.merge_levels(*attentive)
        pooled = self.merge_rates(*(branch(merged) for branch in self.aspp))
        logits = upsample(self.predict(pooled, *details), size)
        if not self.training:
            return logits
        sides = (predict(x) for predict, x in zip(self.predict_sides, slfs + attentive, strict=True))
        return logits, *(upsample(upsample(side, mlf.shape[2:]), size) for side in sides)

    def single_layer_features(self, levels: Sequence[Tensor]) -> list[Tensor]:
        """Add each level into the next finer one, and return the SLFs, each on its own level's grid."""
        pyramid = [lateral(level) for lateral, level in zip(self.laterals, levels, strict=True)]
        for fine in reversed(range(len(pyramid) - 1)):
            pyramid[fine] = pyramid[fine] + upsample(pyramid[fine + 1], pyramid[fine].shape[2:])
        return [to_slf(level) for to_slf, level in zip(self.to_slf, pyramid, strict=True)]
