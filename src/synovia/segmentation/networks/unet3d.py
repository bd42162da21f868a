"""The 3D UNet baseline (section 2.3.1 of the segmentation paper)."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from synovia.segmentation.networks.layers import Conv3, logit_layer, scale_channels


class BatchNorm(nn.BatchNorm3d):
    """Batch norm that leaves its statistics alone once a small volume has been pooled to one voxel.

    A batch of one then has no variance, and a batch of two would be normalised to ±1 whatever it held.
    """

    def forward(self, x: Tensor) -> Tensor:
        if max(x.shape[2:]) > 1:
            return super().forward(x)
        return F.batch_norm(x, self.running_mean, self.running_var, self.weight, self.bias, eps=self.eps)


def encoder_block(in_channels: int, channels: int) -> nn.Sequential:
    return nn.Sequential(
        Conv3(in_channels, channels),
        BatchNorm(channels),
        nn.ReLU(inplace=True),
        Conv3(channels, channels),
        BatchNorm(channels),
        nn.ReLU(inplace=True),
    )


class DecoderBlock(nn.Module):
    """A transposed convolution, the skip connection and two convolutions; the paper gives them no norm."""

    def __init__(self, in_channels: int, channels: int) -> None:
        super().__init__()
        self.enlarge = nn.ConvTranspose3d(in_channels, channels, 2, stride=2)
        first, second = Conv3(2 * channels, channels, bias=True), Conv3(channels, channels, bias=True)
        self.convolve = nn.Sequential(first, nn.ReLU(inplace=True), second, nn.ReLU(inplace=True))
        # With no norm to restore it, PyTorch's default weights would shrink the signal at every layer.
        nn.init.normal_(self.enlarge.weight, std=in_channels**-0.5)
        for convolution in (first, second):
            nn.init.kaiming_normal_(convolution.weight, nonlinearity="relu")

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        """Merge ``x``, on a grid half as fine, into ``skip`` (B, C, D, H, W), and return that shape."""
        frames, rows, columns = skip.shape[2:]
        # Joined with the channels last, so that neither the result nor its gradient changes layout.
        enlarged = self.enlarge(x).movedim(1, -1)[:, :frames, :rows, :columns]
        return self.convolve(torch.cat([skip.movedim(1, -1), enlarged.contiguous()], dim=-1).movedim(-1, 1))


class UNet3D(nn.Module):
    """Four encoder blocks of 32 to 256 channels, a bottleneck of 512 and four decoder blocks."""

    def __init__(self, *, width: float = 1.0) -> None:
        super().__init__()
        channels = [scale_channels(32 * 2**level, width) for level in range(5)]
        self.encoder = nn.ModuleList(encoder_block(*pair) for pair in pairwise([1, *channels[:-1]]))
        self.bottleneck = encoder_block(*channels[-2:])
        self.decoder = nn.ModuleList(DecoderBlock(*pair) for pair in pairwise(reversed(channels)))
        self.predict = logit_layer(channels[0])

    def forward(self, volume: Tensor) -> Tensor | tuple[Tensor, ...]:
        """Map (B, 1, D, H, W) to logits of that shape; in training mode, to a tuple of them alone."""
        x = volume.to(memory_format=torch.channels_last_3d)
        skips = []
        for block in self.encoder:
            skips.append(block(x))
            x = F.max_pool3d(skips[-1], 2, ceil_mode=True)
        x = self.bottleneck(x)
        for block in self.decoder:
            x = block(x, skips.pop())
        logits = self.predict(x)
        return (logits,) if self.training else logits
