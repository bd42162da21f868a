"""The 3D TransUNet (section 2.3.5 of the segmentation paper): a UNet with a transformer for a bottleneck."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F

from synovia.linear import Linear
from synovia.segmentation.networks.blocks import (
    PlaceWeights,
    TransformerBlock,
    UpBlock,
    reduced,
)
from synovia.segmentation.networks.layers import Conv3, logit_layer, scale_channels
from synovia.segmentation.networks.norms import Norm

LAYERS = 12
HEAD_CHANNELS = 64


def conv_block(in_channels: int, channels: int) -> nn.Sequential:
    return nn.Sequential(
        Conv3(in_channels, channels),
        Norm(channels, slope=0),
        Conv3(channels, channels),
        Norm(channels, slope=0),
    )


class GlobalAttention(nn.Module):
    """Multi-head self-attention of every token to every other (equation 2)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.qkv = Linear(channels, 3 * channels)
        self.project = Linear(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        """Map tokens (B, D, H, W, C) to the same shape."""
        qkv = self.qkv(x.flatten(1, 3)).unflatten(2, (3, -1, HEAD_CHANNELS)).permute(2, 0, 3, 1, 4)
        query, key, value = qkv.unbind()
        return self.project(
            F.scaled_dot_product_attention(query, key, value).transpose(1, 2).reshape(x.shape)
        )


class TransUNet(nn.Module):
    """Four encoder blocks of 32 to 256 channels, 12 transformer layers of 768 and four decoder blocks.

    The position embedding is learned for volumes of ``size``, and stretched to fit any other.
    """

    def __init__(self, size: Sequence[int], *, width: float = 1.0) -> None:
        super().__init__()
        channels = [scale_channels(32 * 2**level, width) for level in range(4)]
        hidden = HEAD_CHANNELS * max(1, round(12 * width))
        self.encoder = nn.ModuleList(conv_block(*pair) for pair in pairwise([1, *channels]))
        self.embed = Linear(channels[-1], hidden)
        self.position = PlaceWeights(reduced(size, (16, 16, 16)), hidden, std=0.02)
        self.transformer = nn.Sequential(
            *(TransformerBlock(hidden, GlobalAttention(hidden)) for _ in range(LAYERS)), nn.LayerNorm(hidden)
        )
        self.decoder = nn.ModuleList(
            UpBlock(coarse, fine, conv_block(2 * fine, fine))
            for coarse, fine in pairwise([hidden, *reversed(channels)])
        )
        self.predict = logit_layer(channels[0])

    def forward(self, volume: Tensor) -> Tensor | tuple[Tensor, ...]:
        """Map (B, 1, D, H, W) to logits of that shape; in training mode, to a tuple of them alone."""
        x, skips = volume, []
        for block in self.encoder:
            skips.append(block(x))
            x = F.max_pool3d(skips[-1], 2, ceil_mode=True)
        tokens = self.embed(x.movedim(1, -1)) + self.position(x.shape[2:])
        x = self.transformer(tokens).movedim(-1, 1)
        for block in self.decoder:
            x = block(x, skips.pop())
        logits = self.predict(x)
        return (logits,) if self.training else logits
