"""Our cheaper SwinDAF3D, which is not in the paper: the same ideas, fused at a quarter of the resolution.

Nearly all of SwinDAF3D's cost lies at half the resolution, in the first Swin stage and the head. Here
that grid has only a narrow convolutional stem, and a last block that takes the outline's detail from it.
"""

from functools import partial

from torch import Tensor, nn

from synovia.segmentation.networks.blocks import Enlarge, stack_patches
from synovia.segmentation.networks.deep_attention import DeepAttentionHead, Merge, conv_block
from synovia.segmentation.networks.layers import logit_layer, scale_channels, upsample
from synovia.segmentation.networks.swin import SwinEncoder


class DetailedLogits(nn.Module):
    """Merge the head's features with the stem's, and give each of a patch's eight voxels its own logit."""

    def __init__(self, head_channels: int, channels: int) -> None:
        super().__init__()
        self.merge = Merge(head_channels + channels, channels, conv_block(channels), conv_block(channels))
        self.shared = logit_layer(channels)
        self.own = Enlarge(channels, 1)

    def forward(self, pooled: Tensor, stem: Tensor) -> Tensor:
        """Map (B, C', d/2, h/2, w/2) and (B, C, d, h, w) to (B, 1, 2d, 2h, 2w)."""
        merged = self.merge(pooled, stem)
        size = [2 * side for side in merged.shape[2:]]
        return upsample(self.shared(merged), size) + self.own(merged, size)


class FastSwinDAF3D(nn.Module):
    """A stem and the last three Swin stages, under the deep-attention head."""

    def __init__(self, *, width: float = 1.0, feature_size: int = 48, window: int = 7) -> None:
        super().__init__()
        channels = 2 * max(8, scale_channels(16, width))
        self.embed = nn.Linear(8, channels)
        self.stem = nn.Sequential(conv_block(channels), conv_block(channels))
        self.encoder = SwinEncoder(feature_size, window, width, stem_channels=channels)
        self.head = DeepAttentionHead(
            [8 * channels, *self.encoder.channels], width, partial(DetailedLogits, channels=channels)
        )

    def forward(self, volume: Tensor) -> Tensor | tuple[Tensor, ...]:
        """Map (B, 1, D, H, W) to logits of that shape; in training mode, to equation 11's nine."""
        patches = self.embed(stack_patches(volume.movedim(1, -1))).movedim(-1, 1)
        stem = patches + self.stem(patches)
        finest = stack_patches(stem.movedim(1, -1)).movedim(-1, 1)
        return self.head([finest, *self.encoder(stem)], volume.shape[2:], stem)
