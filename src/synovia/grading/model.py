"""The grader: one pretrained backbone over the grey-scale and the Doppler picture, and a linear head."""

from pathlib import Path
from typing import Any, Literal

import timm
import torch
from torch import Tensor, nn

from synovia.errors import InputError, suggest
from synovia.grading.metrics import GRADES

BACKBONES: dict[str, dict[str, Any]] = {
    "swin_t": {"model_name": "swin_tiny_patch4_window7_224.ms_in1k", "strict_img_size": False},
    "resnet50": {"model_name": "resnet50.a1_in1k"},
    "densenet121": {"model_name": "densenet121.ra_in1k"},
    "efficientnet_b0": {"model_name": "efficientnet_b0.ra_in1k"},
}


def build_backbone(name: str, weights: Literal["pretrained", "random"] | Path) -> nn.Module:
    """A timm network from (B, 3, H, W) to features (B, F). A path holds ``<name>.safetensors``."""
    if name not in BACKBONES:
        raise InputError(f"There is no backbone called '{name}'. {suggest(name, BACKBONES)}")
    options: dict[str, Any] = BACKBONES[name] | {"num_classes": 0}
    if weights == "random":
        return timm.create_model(**options)

    if isinstance(weights, Path) and not weights.is_dir():
        raise InputError(f"{weights} is not a folder. Set grading.weights to pretrained, random or a folder.")
    supplied = {"file": str(weights / f"{name}.safetensors")} if isinstance(weights, Path) else {}
    try:
        return timm.create_model(**options, pretrained=True, pretrained_cfg_overlay=supplied)
    except Exception as error:  # the hub's client, the network and safetensors each raise their own kinds
        failure = f"read from {supplied['file']}" if supplied else "downloaded"
        cause = str(error) or type(error).__name__
        raise InputError(
            f"The pretrained weights of {name} could not be {failure} ({cause}).\n"
            f"Fetch https://huggingface.co/timm/{options['model_name']}/resolve/main/model.safetensors "
            f"on a machine with internet access, save it as FOLDER/{name}.safetensors, and add "
            "--set grading.weights=FOLDER. To train without pretraining, which grades far worse, "
            "set grading.weights=random."
        ) from error


def freeze_stages(backbone: Any, stages: int) -> None:
    """Stop training the stem and the first ``stages`` of a timm network's four stages."""
    if stages == 0:
        return
    last = next(info["module"] for info in backbone.feature_info if info["reduction"] == 2 ** (stages + 1))
    weights = list(backbone.named_parameters())
    end = max(index for index, (name, _) in enumerate(weights) if name.startswith(f"{last}."))
    for _, weight in weights[: end + 1]:
        weight.requires_grad_(False)


class Grader(nn.Module):
    """Joins both pictures' features if ``fused``. A missing Doppler picture gets a learned stand-in."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, backbone: Any, *, fused: bool) -> None:
        super().__init__()
        self.backbone = backbone.to(memory_format=torch.channels_last)
        self.stand_in = nn.Parameter(torch.zeros(backbone.num_features)) if fused else None
        self.head = nn.Linear(backbone.num_features * (2 if fused else 1), len(GRADES))
        for name, key in (("mean", "mean"), ("deviation", "std")):
            self.register_buffer(name, 255 * torch.tensor(backbone.pretrained_cfg[key]).view(3, 1, 1))

    def forward(self, grey: Tensor, doppler: Tensor, has_doppler: Tensor) -> Tensor:
        """Map uint8 pictures (B, 3, H, W) and flags (B,) to logits (B, 4)."""
        if self.stand_in is None:
            return self.head(self._features(grey))
        features = self._features(torch.cat([grey, doppler[has_doppler]]))
        flow = self.stand_in.to(features.dtype).repeat(len(grey), 1)
        flow[has_doppler] = features[len(grey) :]
        return self.head(torch.cat([features[: len(grey)], flow], dim=1))

    def _features(self, pictures: Tensor) -> Tensor:
        normalised = (pictures - self.mean) / self.deviation
        return self.backbone(normalised.contiguous(memory_format=torch.channels_last))
