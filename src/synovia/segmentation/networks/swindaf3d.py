"""SwinDAF3D (section 2.3.6 of the segmentation paper): a Swin pyramid under the deep-attention head."""

from torch import Tensor, nn

from synovia.segmentation.networks.deep_attention import DeepAttentionHead
from synovia.segmentation.networks.swin import SwinEncoder


class SwinDAF3D(nn.Module):
    """The four Swin stages, tapped before patch merging and fused at half the volume's resolution."""

    def __init__(self, *, width: float = 1.0, feature_size: int = 48, window: int = 7) -> None:
        super().__init__()
        self.encoder = SwinEncoder(feature_size, window, width)
        self.head = DeepAttentionHead(self.encoder.channels, width)

    def forward(self, volume: Tensor) -> Tensor | tuple[Tensor, ...]:
        """Map (B, 1, D, H, W) to logits of that shape; in training mode, to equation 11's nine."""
        return self.head(self.encoder(volume), volume.shape[2:])
