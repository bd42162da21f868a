"""The 3D Swin Transformer encoder (section 2.3.3 of the segmentation paper).

Inside the encoder, tokens are (B, D, H, W, C): the same memory as a channels-last feature map.
"""

from torch import Tensor, nn
from torch.nn import functional as F

from synovia.segmentation.networks.layers import scale_channels
from synovia.segmentation.networks.window_attention import WindowAttention

STAGES = 4


def stack_patches(x: Tensor) -> Tensor:
    """Make a token of each 2×2×2 patch: (B, D, H, W, C) to (B, D/2, H/2, W/2, 8C), rounding up."""
    batch, frames, rows, columns, channels = x.shape
    if frames % 2 or rows % 2 or columns % 2:
        x = F.pad(x, (0, 0, 0, columns % 2, 0, rows % 2, 0, frames % 2))
    patches = x.reshape(batch, (frames + 1) // 2, 2, (rows + 1) // 2, 2, (columns + 1) // 2, 2, channels)
    return patches.permute(0, 1, 3, 5, 2, 4, 6, 7).flatten(4)


class SwinBlock(nn.Module):
    """Window attention and a perceptron, each after a layer norm and added to its input (equation 1)."""

    def __init__(self, channels: int, heads: int, window: int, shift: int) -> None:
        super().__init__()
        self.attend = nn.Sequential(nn.LayerNorm(channels), WindowAttention(channels, heads, window, shift))
        self.mlp = nn.Sequential(
            nn.LayerNorm(channels),
            nn.Linear(channels, 4 * channels),
            nn.GELU(),
            nn.Linear(4 * channels, channels),
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attend(x)
        return x + self.mlp(x)


def patch_merging(channels: int) -> nn.Sequential:
    """Turn the stacked patches of a stage with ``channels`` into tokens with twice as many."""
    return nn.Sequential(nn.LayerNorm(8 * channels), nn.Linear(8 * channels, 2 * channels, bias=False))


class SwinEncoder(nn.Module):
    """Four stages, each of which halves the grid and then applies a regular and a shifted block.

    Channels and heads double at each stage, from ``feature_size`` and 3. ``width`` scales both, so a
    narrow encoder has fewer heads rather than starved ones: attention's cost goes with their number.
    """

    def __init__(self, feature_size: int, window: int, width: float = 1.0) -> None:
        super().__init__()
        feature_size, heads = scale_channels(feature_size, width), max(1, round(3 * width))
        self.channels = [feature_size * 2**stage for stage in range(STAGES)]
        self.embeddings = nn.ModuleList([nn.Linear(8, feature_size), *map(patch_merging, self.channels[:-1])])
        self.stages = nn.ModuleList(
            nn.Sequential(
                *(SwinBlock(channels, heads * 2**stage, window, shift) for shift in (0, window // 2))
            )
            for stage, channels in enumerate(self.channels)
        )

    def forward(self, volume: Tensor) -> list[Tensor]:
        """Map (B, 1, D, H, W) to each stage's normalised features, (B, C, d, h, w) at strides 2 to 16."""
        x = volume.movedim(1, -1)
        levels = []
        for embed, stage in zip(self.embeddings, self.stages, strict=True):
            x = stage(embed(stack_patches(x)))
            levels.append(F.layer_norm(x, x.shape[-1:]).movedim(-1, 1))
        return levels
