"""The peers: MONAI's networks at the paper's width, with their own speed options on, and their loss."""

from collections.abc import Callable, Sequence

import torch
from monai.losses import DiceCELoss
from monai.networks.blocks import Convolution
from monai.networks.nets import DAF3D, SwinUNETR
from monai.networks.nets.daf3d import AttentionModule
from monai.networks.nets.swin_unetr import SwinTransformer
from torch import Tensor, nn
from torch.nn import functional as F

from synovia.segmentation.losses import LEVEL_WEIGHTS
from synovia.segmentation.networks.deep_attention import ASPP_RATES

CHANNELS, LATERAL_CHANNELS, LEVELS = 64, 128, 4
GROUP_NORM = ("group", {"num_groups": CHANNELS // 2})

_dice_and_cross_entropy = DiceCELoss(sigmoid=True, squared_pred=True)


def peer_loss(outputs: Tensor | list[Tensor], target: Tensor) -> Tensor:
    """The paper's loss from MONAI's, for one output or for nine, of which MONAI gives the final one last."""
    if isinstance(outputs, Tensor):
        return _dice_and_cross_entropy(outputs.float(), target)
    weighted = zip((*LEVEL_WEIGHTS, *LEVEL_WEIGHTS, 1), outputs, strict=True)
    return torch.stack([weight * peer_loss(logits, target) for weight, logits in weighted]).sum()


class PaddedSwinUNETR(SwinUNETR):
    """MONAI's Swin UNETR refuses sides that 32 does not divide, so its users pad and crop."""

    def __init__(self, feature_size: int = 48, window: int = 7) -> None:
        super().__init__(
            1,
            1,
            feature_size=feature_size,
            window_size=window,
            downsample="mergingv2",
            use_flash_attention=True,
        )

    def forward(self, volume: Tensor) -> Tensor:
        frames, rows, columns = volume.shape[2:]
        padded = F.pad(volume, (0, -columns % 32, 0, -rows % 32, 0, -frames % 32))
        return super().forward(padded)[..., :frames, :rows, :columns]


class StockSwinEncoder(SwinTransformer):
    """MONAI's Swin encoder, tapped before each patch merging."""

    def __init__(self, feature_size: int, window: int) -> None:
        shape = (window,) * 3, (2, 2, 2), (2, 2, 2, 2), (3, 6, 12, 24)
        super().__init__(1, feature_size, *shape, downsample="mergingv2", use_flash_attention=True)
        self.layers4[0].downsample = nn.Identity()
        self.taps: list[Tensor] = []
        for stage in (self.layers1, self.layers2, self.layers3, self.layers4):
            stage.get_submodule("0.downsample").register_forward_pre_hook(lambda _, x: self.taps.append(x[0]))

    def forward(self, volume: Tensor) -> list[Tensor]:  # type: ignore[override]
        """Map (B, 1, D, H, W) to each stage's normalised features, (B, C, d, h, w)."""
        super().forward(volume, normalize=False)
        taps, self.taps = self.taps, []
        return [self.proj_out(tap.movedim(-1, 1), normalize=True) for tap in taps]


class StockHead(nn.Module):
    """The deep-attention head as the paper draws it. Its weights come in the same order as ours."""

    def __init__(self, level_channels: Sequence[int]) -> None:
        super().__init__()
        self.laterals = nn.ModuleList(
            nn.Conv3d(count, LATERAL_CHANNELS, 1, bias=False) for count in level_channels
        )
        self.to_slf = nn.ModuleList(_block(LATERAL_CHANNELS, 1) for _ in range(LEVELS))
        self.to_mlf = nn.Sequential(_block(LEVELS * CHANNELS, 1), _block(CHANNELS, 3), _block(CHANNELS, 3))
        self.attention = nn.ModuleList(_attention_module() for _ in range(LEVELS))
        self.merge_levels = _block(LEVELS * CHANNELS, 1)
        self.aspp = nn.ModuleList(_block(CHANNELS, 3, rate) for rate in ASPP_RATES)
        self.merge_rates = _block(len(ASPP_RATES) * CHANNELS, 1)
        self.predict = nn.Conv3d(CHANNELS, 1, 1)
        self.predict_sides = nn.ModuleList(nn.Conv3d(CHANNELS, 1, 1) for _ in range(2 * LEVELS))

    def forward(self, levels: Sequence[Tensor], size: Sequence[int]) -> Tensor | list[Tensor]:
        pyramid = [lateral(level) for lateral, level in zip(self.laterals, levels, strict=True)]
        for fine in reversed(range(LEVELS - 1)):
            pyramid[fine] = pyramid[fine] + _resize(pyramid[fine + 1], pyramid[fine].shape[2:])
        finest, *coarser = (to_slf(level) for to_slf, level in zip(self.to_slf, pyramid, strict=True))
        slfs = [finest, *(_resize(slf, finest.shape[2:]) for slf in coarser)]
        mlf = self.to_mlf(torch.cat(slfs, dim=1))
        attentive = [attend(slf, mlf)[0] for attend, slf in zip(self.attention, slfs, strict=True)]
        merged = self.merge_levels(torch.cat(attentive, dim=1))
        pooled = self.merge_rates(torch.cat([branch(merged) for branch in self.aspp], dim=1))
        logits = _resize(self.predict(pooled), size)
        if not self.training:
            return logits
        sides = zip(self.predict_sides, slfs + attentive, strict=True)
        return [*(_resize(predict(x), size) for predict, x in sides), logits]


class StockSwinDAF3D(nn.Module):
    """SwinDAF3D as one would assemble it from MONAI: the same network as ours, with none of the tuning."""

    def __init__(self, feature_size: int = 48, window: int = 7) -> None:
        super().__init__()
        self.encoder = StockSwinEncoder(feature_size, window)
        self.head = StockHead([feature_size * 2**level for level in range(LEVELS)])

    def forward(self, volume: Tensor) -> Tensor | list[Tensor]:
        return self.head(self.encoder(volume), volume.shape[2:])


BUILDERS: dict[str, Callable[[], nn.Module]] = {
    "monai_swin_unetr": PaddedSwinUNETR,
    "monai_daf3d": lambda: DAF3D(1, 1),
    "monai_swindaf3d": StockSwinDAF3D,
}


def _block(in_channels: int, kernel: int, rate: int = 1) -> nn.Module:
    return Convolution(
        3, in_channels, CHANNELS, kernel_size=kernel, dilation=(1, rate, rate), norm=GROUP_NORM, bias=False
    )


def _attention_module() -> nn.Module:
    module = AttentionModule(3, 2 * CHANNELS, CHANNELS)
    for normalised in (*list(module.attentive_map)[:2], *module.refine):
        normalised.conv.bias = None  # Ours has no bias before a norm.
    return module


def _resize(x: Tensor, size: Sequence[int]) -> Tensor:
    return F.interpolate(x, tuple(size), mode="trilinear")
