"""A 2D UNet++ (Zhou et al., "UNet++: A Nested U-Net Architecture for Medical Image Segmentation")."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

LEVELS = 5
BASE_CHANNELS = 32
SMALLEST_SIDE = 2**LEVELS  # leaves batch normalisation several values at the coarsest level
# The logits start at "background", and move faster than the few weights of a narrow head could move them.
# Without the gain, a small cohort's training ends before any pixel is called foreground.
LOGIT_START, LOGIT_GAIN = -2.0, 8.0


def _node(inputs: int, outputs: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for channels in (inputs, outputs):
        layers += [nn.Conv2d(channels, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers)


class UNetPlusPlus(nn.Module):
    """A U-Net whose skip connections are dense blocks. With ``i`` the level and ``j`` the step along it:

    ``X[i, 0] = node(pool(X[i-1, 0]))`` and ``X[i, j] = node(cat(X[i, 0], …, X[i, j-1], up(X[i+1, j-1])))``.
    """

    def __init__(self, width: float = 1.0) -> None:
        super().__init__()
        channels = [max(2, round(BASE_CHANNELS * width)) * 2**level for level in range(LEVELS)]
        self.encoder = nn.ModuleList(map(_node, [1, *channels], channels))
        self.skips = nn.ModuleDict(
            {
                f"{level}_{step}": _node(step * channels[level] + channels[level + 1], channels[level])
                for level in range(LEVELS - 1)
                for step in range(1, LEVELS - level)
            }
        )
        self.head = nn.Conv2d(channels[0], 1, 1)
        for weight in self.head.parameters():
            nn.init.normal_(weight, std=0.01)
        self.to(memory_format=torch.channels_last)

    def forward(self, frames: Tensor) -> Tensor:
        """Map ``frames`` (B, 1, H, W) to logits (B, 1, H, W), for any H and W."""
        rows, columns = frames.shape[2:]
        features = F.pad(frames, (0, max(0, SMALLEST_SIDE - columns), 0, max(0, SMALLEST_SIDE - rows)))
        nodes: list[list[Tensor]] = []
        for depth, encode in enumerate(self.encoder):
            features = encode(F.max_pool2d(features, 2, ceil_mode=True) if depth else features)
            nodes.append([features])
            for level in reversed(range(depth)):
                below = F.interpolate(nodes[level + 1][-1], nodes[level][0].shape[2:], mode="bilinear")
                joined = torch.cat([*nodes[level], below], dim=1)
                nodes[level].append(self.skips[f"{level}_{depth - level}"](joined))
        return LOGIT_START + LOGIT_GAIN * self.head(nodes[0][-1])[..., :rows, :columns]
