"""DAF3D (section 2.3.2 of the segmentation paper): a ResNeXt pyramid under the deep-attention head."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from synovia.segmentation.networks.deep_attention import DeepAttentionHead
from synovia.segmentation.networks.layers import Pointwise, add, scale_channels
from synovia.segmentation.networks.norms import Norm

# ResNeXt-50's stages, as (blocks, stride, dilation). Both of the last two apply within each frame only.
STAGES = ((3, 1, 1), (4, 2, 1), (6, 1, 2), (3, 1, 2))


class ResNeXtBlock(nn.Module):
    """Narrow the channels by half, convolve them in ``groups``, widen them again and add the input."""

    def __init__(self, in_channels: int, channels: int, groups: int, stride: int, dilation: int) -> None:
        super().__init__()
        inner, spread = channels // 2, (1, dilation, dilation)
        last_norm = Norm(channels, groups)
        # Near the identity at first, so that 16 blocks train as few.
        last_norm.weight = nn.Parameter(torch.full((channels,), 0.1))
        self.stride = stride
        self.convolve = nn.Sequential(
            Pointwise(in_channels, inner),
            Norm(inner, groups, slope=0),
            nn.Conv3d(inner, inner, 3, (1, stride, stride), spread, spread, groups, bias=False),
            Norm(inner, groups, slope=0),
            Pointwise(inner, channels),
            last_norm,
        )
        self.shortcut = nn.Sequential()
        if in_channels != channels:
            self.shortcut.extend([Pointwise(in_channels, channels), Norm(channels, groups)])

    def forward(self, x: Tensor) -> Tensor:
        kept = x.movedim(1, -1)[:, :, :: self.stride, :: self.stride].movedim(-1, 1) if self.stride > 1 else x
        return F.relu(add(self.convolve(x), self.shortcut(kept)), inplace=True)


class ResNeXt(nn.Module):
    """A 3D ResNeXt-50. ``width`` scales the number of groups (32), and leaves each its channels."""

    def __init__(self, width: float) -> None:
        super().__init__()
        groups = scale_channels(32, width)
        self.channels = [8 * groups * 2**stage for stage in range(len(STAGES))]
        self.stem = nn.Sequential(
            nn.Conv3d(1, 2 * groups, 7, stride=(1, 2, 2), padding=3, bias=False),
            Norm(2 * groups, groups, slope=0),
            nn.MaxPool3d(3, stride=2, padding=1),
        )
        self.stages, in_channels = nn.ModuleList(), 2 * groups
        for channels, (blocks, stride, dilation) in zip(self.channels, STAGES, strict=True):
            first = ResNeXtBlock(in_channels, channels, groups, stride, dilation)
            others = (ResNeXtBlock(channels, channels, groups, 1, dilation) for _ in range(blocks - 1))
            self.stages.append(nn.Sequential(first, *others))
            in_channels = channels

    def forward(self, volume: Tensor) -> list[Tensor]:
        """Map (B, 1, D, H, W) to each stage's features: at stride (2, 4, 4), then three at (2, 8, 8)."""
        x, levels = self.stem(volume), []
        for stage in self.stages:
            x = stage(x)
            levels.append(x)
        return levels


class DAF3D(nn.Module):
    """The four ResNeXt stages, fused at half the frames and a quarter of the rows and columns."""

    def __init__(self, *, width: float = 1.0) -> None:
        super().__init__()
        self.encoder = ResNeXt(width)
        self.head = DeepAttentionHead(self.encoder.channels, width)

    def forward(self, volume: Tensor) -> Tensor | tuple[Tensor, ...]:
        """Map (B, 1, D, H, W) to logits of that shape; in training mode, to equation 11's nine."""
        return self.head(self.encoder(volume), volume.shape[2:])
