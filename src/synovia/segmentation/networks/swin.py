"""The 3D Swin Transformer encoder (section 2.3.3 of the segmentation paper).

Inside the encoder, tokens are (B, D, H, W, C): the same memory as a channels-last feature map.
"""

from collections.abc import Iterator

from torch import Tensor, nn
from torch.nn import functional as F

from synovia.linear import Linear
from synovia.segmentation.networks.blocks import TransformerBlock, stack_patches
from synovia.segmentation.networks.layers import scale_channels
from synovia.segmentation.networks.window_attention import WindowAttention

STAGES = 4


def normalised_map(tokens: Tensor) -> Tensor:
    """Layer-normalise tokens (B, D, H, W, C), and view them as a feature map (B, C, D, H, W)."""
    return F.layer_norm(tokens, tokens.shape[-1:]).movedim(-1, 1)


def patch_merging(channels: int) -> nn.Sequential:
    """Turn the stacked patches of a stage with ``channels`` into tokens with twice as many."""
    return nn.Sequential(nn.LayerNorm(8 * channels), Linear(8 * channels, 2 * channels, bias=False))


class SwinEncoder(nn.Module):
    """Four stages, each of which halves the grid and then applies a regular and a shifted block.

    Channels and heads double at each stage, from ``feature_size`` and 3. ``width`` scales both, so a
    narrow encoder has fewer heads rather than starved ones: attention's cost goes with their number.
    """

    def __init__(self, feature_size: int, window: int, width: float = 1.0, stem_channels: int = 0) -> None:
        """With ``stem_channels``, the first stage is left out, and a stem's features are the input."""
        super().__init__()
        feature_size, heads = scale_channels(feature_size, width), max(1, round(3 * width))
        first = 1 if stem_channels else 0
        self.channels = [feature_size * 2**stage for stage in range(first, STAGES)]
        embed = Linear(8 * (stem_channels or 1), self.channels[0])
        self.embeddings = nn.ModuleList([embed, *map(patch_merging, self.channels[:-1])])
        self.stages = nn.ModuleList(
            nn.Sequential(
                *(
                    TransformerBlock(channels, WindowAttention(channels, heads * 2**stage, window, shift))
                    for shift in (0, window // 2)
                )
            )
            for stage, channels in enumerate(self.channels, start=first)
        )

    def forward(self, volume: Tensor) -> list[Tensor]:
        """Map (B, 1, D, H, W) to each stage's normalised features, (B, C, d, h, w) at strides 2 to 16."""
        return [normalised_map(leaving) for _, leaving in self.stage_tokens(volume)]

    def stage_tokens(self, volume: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """The tokens (B, d, h, w, C) that enter each stage's blocks, and those that leave them."""
        x = volume.movedim(1, -1)
        for embed, stage in zip(self.embeddings, self.stages, strict=True):
            entering = embed(stack_patches(x))
            x = stage(entering)
            yield entering, x
