"""Our cheaper SwinDAF3D: the same pyramid and deep attention, fused at a quarter of the resolution."""

from torch import Tensor, nn

from synovia.segmentation.networks.deep_attention import DeepAttentionHead
from synovia.segmentation.networks.swin import SwinEncoder


class FastSwinDAF3D(nn.Module):
    def __init__(self, *, width: float = 1.0, feature_size: int = 48, window: int = 7) -> None:
        super().__init__()
        self.encoder = SwinEncoder(feature_size, window, width)
        self.head = DeepAttentionHead([self.encoder.channels[1], *self.encoder.channels[1:]], width)

    def forward(self, volume: Tensor) -> Tensor | tuple[Tensor, ...]:
        levels = self.encoder(volume)
        return self.head([levels[1], *levels[1:]], volume.shape[2:])
