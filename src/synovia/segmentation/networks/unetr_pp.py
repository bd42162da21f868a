"""UNETR++ (section 2.3.4 of the segmentation paper): efficient paired attention (EPA) at every stage."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from synovia.linear import Linear
from synovia.segmentation.networks.blocks import (
    HALF,
    Enlarge,
    PlaceWeights,
    ResidualBlock,
    reduced,
    stack_patches,
)
from synovia.segmentation.networks.layers import Pointwise, logit_layer, scale_channels
from synovia.segmentation.networks.norms import Norm

PATCHES = ((2, 4, 4), HALF, HALF, HALF)  # What each stage makes one token of.
PROJECTIONS = (64, 64, 64, 32)  # How many keys and values each stage's spatial attention keeps.
BLOCKS = 3


class PairedAttention(nn.Module):
    """Spatial attention (equation 3) beside channel attention (equation 4), sharing queries and keys."""

    def __init__(self, grid: Sequence[int], channels: int, heads: int, projection: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkvv = Linear(channels, 4 * channels, bias=False)
        self.summarise = PlaceWeights(grid, projection, std=1.0)
        self.temperature = nn.Parameter(torch.ones(heads, 1, 1))
        self.project = Linear(2 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        """Map tokens (B, D, H, W, C) to the same shape."""
        qkvv = self.qkvv(x.flatten(1, 3)).unflatten(2, (4, self.heads, -1)).permute(2, 0, 3, 1, 4)
        query, key, spatial_value, channel_value = qkvv.unbind()  # Each (B, heads, N, C / heads).
        # Scaled here and not in the weights: Adam's steps, added over N tokens, would swamp small weights.
        summarise = self.summarise(x.shape[1:4]).flatten(0, 3).T * query.shape[2] ** -0.5
        spatial = F.scaled_dot_product_attention(query, summarise @ key, summarise @ spatial_value)
        # Equation 4's sum over N tokens would saturate the softmax, so its √d gives way to a cosine
        # and a learned temperature, as in the network's first publication.
        likeness = F.normalize(query, dim=2, eps=1e-4).mT @ F.normalize(key, dim=2, eps=1e-4)
        channel = channel_value @ (self.temperature * likeness).softmax(-1).mT
        both = torch.cat([spatial.transpose(1, 2), channel.transpose(1, 2)], dim=2)
        return self.project(both.flatten(2)).view(x.shape)


class EPABlock(nn.Module):
    """Paired attention, then convolutions that fuse its two branches; each is added to its input."""

    def __init__(self, grid: Sequence[int], channels: int, heads: int, projection: int) -> None:
        super().__init__()
        self.position = PlaceWeights(grid, channels, std=0.02)
        self.attend = nn.Sequential(
            nn.LayerNorm(channels), PairedAttention(grid, channels, heads, projection)
        )
        self.gain = nn.Parameter(torch.full((channels,), 0.01))  # Attention fades in as it learns.
        self.fuse = nn.Sequential(
            ResidualBlock(channels, channels, affine=True), Pointwise(channels, channels)
        )

    def forward(self, x: Tensor) -> Tensor:
        """Map (B, C, D, H, W) to the same shape."""
        tokens = x.movedim(1, -1) + self.position(x.shape[2:])
        x = (tokens + self.gain * self.attend(tokens)).movedim(-1, 1)
        return x + self.fuse(x)


class Reduce(nn.Module):
    """A convolution whose stride is its kernel, ``patch``, and a norm over each case."""

    def __init__(self, in_channels: int, channels: int, patch: tuple[int, int, int]) -> None:
        super().__init__()
        self.patch = patch
        self.embed = Linear(patch[0] * patch[1] * patch[2] * in_channels, channels, bias=False)
        self.norm = Norm(channels, groups=1)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.embed(stack_patches(x.movedim(1, -1), self.patch)).movedim(-1, 1))


class UNETRPlusPlus(nn.Module):
    """Four encoder stages of 32 to 256 channels and three decoder stages, each of three EPA blocks.

    A convolutional path of 16 channels keeps the full resolution. The position embeddings and the
    projections of keys and values are learned for volumes of ``size``, and stretched to fit any other.
    """

    def __init__(self, size: Sequence[int], *, width: float = 1.0) -> None:
        super().__init__()
        heads = max(1, round(4 * width))
        fine = max(8, scale_channels(16, width))  # Fewer would learn slowly, and save next to no time.
        channels = [heads * scale_channels(32, width / heads) * 2**level for level in range(len(PATCHES))]
        grids = list(accumulate(PATCHES, reduced, initial=tuple(size)))[1:]

        def stage(level: int) -> nn.Sequential:
            shape = grids[level], channels[level], heads, scale_channels(PROJECTIONS[level], width)
            return nn.Sequential(*(EPABlock(*shape) for _ in range(BLOCKS)))

        self.detail = ResidualBlock(1, fine, affine=True)
        self.encoder = nn.ModuleList(
            nn.Sequential(Reduce(*pair, PATCHES[level]), stage(level))
            for level, pair in enumerate(pairwise([1, *channels]))
        )
        self.enlarge = nn.ModuleList(
            Enlarge(*pair, patch)
            for pair, patch in zip(pairwise([*reversed(channels), fine]), reversed(PATCHES), strict=True)
        )
        self.decoder = nn.ModuleList([*map(stage, (2, 1, 0)), ResidualBlock(fine, fine, affine=True)])
        self.predict = logit_layer(fine)

    def forward(self, volume: Tensor) -> Tensor | tuple[Tensor, ...]:
        """Map (B, 1, D, H, W) to logits of that shape; in training mode, to a tuple of them alone."""
        x, skips = volume, [self.detail(volume)]
        for stage in self.encoder:
            x = stage(x)
            skips.append(x)
        for enlarge, stage, skip in zip(self.enlarge, self.decoder, reversed(skips[:-1]), strict=True):
            x = stage(enlarge(x, skip.shape[2:]) + skip)
        logits = self.predict(x)
        return (logits,) if self.training else logits
