"""The grader: one pretrained backbone over the grey-scale and the Doppler picture, and a linear head."""

import re
from copy import deepcopy
from pathlib import Path
from typing import Any, Literal

import timm
import torch
from torch import Tensor, nn

from synovia.errors import InputError, suggest
from synovia.grading.attentive import AttentiveGrader, Describer
from synovia.grading.linked import LinkedGrader
from synovia.grading.metadata import encode_metadata
from synovia.grading.metrics import GRADES
from synovia.linear import quicken_linear_layers
from synovia.runs import Run
from synovia.settings import Grading
from synovia.variants import Variant

BACKBONES: dict[str, dict[str, Any]] = {
    "swin_t": {"model_name": "swin_tiny_patch4_window7_224.ms_in1k", "strict_img_size": False},
    "resnet50": {"model_name": "resnet50.a1_in1k"},
    "densenet121": {"model_name": "densenet121.ra_in1k"},
    "efficientnet_b0": {"model_name": "efficientnet_b0.ra_in1k"},
    "dinov2_s": {
        "model_name": "vit_small_patch14_dinov2.lvd142m",
        "dynamic_img_size": True,
        "dynamic_img_pad": True,
    },
}
METADATA_FEATURES = 32

Weights = Literal["pretrained", "random"] | Path


def build_grader(run: Run, model: str, weights: Weights) -> "Grader | AttentiveGrader | LinkedGrader":
    """The grader that a run trains under the name ``model``."""
    variant, settings = Variant.parse(model), run.study.grading_settings
    has_metadata = variant.experiment == "metadata"
    grader = assemble_grader(
        variant.architecture,
        settings,
        weights,
        fused=run.record["grading"]["fused"] and variant.experiment != "inputs",
        lesion_crop=variant.experiment == "lesion_crop",
        metadata=encode_metadata(run.cases("grading")).shape[1] if has_metadata else 0,
    )
    if variant.experiment != "outline":
        return grader
    frozen = Describer(deepcopy(grader.backbone), settings.size) if isinstance(grader, Grader) else None
    return LinkedGrader(grader, frozen)


def assemble_grader(
    name: str, settings: Grading, weights: Weights, **inputs: Any
) -> "Grader | AttentiveGrader":
    """The backbone ``name`` under the study's head, frozen as far as it says. ``inputs`` go to the grader."""
    backbone = build_backbone(name, weights, settings.size)
    quicken_linear_layers(backbone)
    if settings.head == "attentive":
        return AttentiveGrader(backbone, settings.size, settings.aspect, **inputs)
    freeze_stages(backbone, settings.frozen_stages)
    return Grader(backbone, **inputs)


def build_backbone(name: str, weights: Weights, size: int = 224) -> Any:
    """A timm network from (B, 3, size, size) to features (B, F). A path holds ``<name>.safetensors``."""
    options: dict[str, Any] = _timm_options(name, size) | {"num_classes": 0}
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


def _timm_options(name: str, size: int) -> dict[str, Any]:
    if name in BACKBONES:
        return BACKBONES[name]
    try:
        described = timm.get_pretrained_cfg(name) if re.fullmatch(r"[\w.]+", name) else None
    except RuntimeError:  # a known architecture with an unknown tag
        described = None
    if described is None:
        raise InputError(
            f"There is no backbone called '{name}'. {suggest(name, BACKBONES)} "
            "Any name from timm.list_pretrained() works too."
        )
    return {"model_name": f"{described.architecture}.{described.tag or ''}".rstrip(".")} | (
        {"img_size": size} if described.fixed_input_size else {}
    )


def freeze_stages(backbone: Any, stages: int) -> None:
    """Stop training the stem and the first ``stages`` of a timm network's four stages."""
    if stages == 0:
        return
    # A plain vision transformer has one resolution throughout, so its stages are quarters of its blocks.
    taps = [info for info in getattr(backbone, "feature_info", []) if info["reduction"] > 2]
    last = taps[max(0, round(len(taps) * stages / 4) - 1)]["module"] if taps else ""
    weights = list(backbone.named_parameters())
    within = [index for index, (name, _) in enumerate(weights) if name.startswith(f"{last}.")]
    if not within:
        raise InputError("timm does not describe this backbone's stages. Set grading.frozen_stages to 0.")
    for _, weight in weights[: within[-1] + 1]:
        weight.requires_grad_(False)


class Grader(nn.Module):
    """Joins both pictures' features if ``fused``. A missing Doppler picture gets a learned stand-in.

    One further branch can join them before the head: the same backbone's features of a ``lesion_crop``,
    or an embedding of ``metadata`` numbers.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, backbone: Any, *, fused: bool, lesion_crop: bool = False, metadata: int = 0) -> None:
        super().__init__()
        self.backbone = backbone.to(memory_format=torch.channels_last)
        self.last_features = nn.Identity()  # where Grad-CAM listens in
        features = getattr(backbone, "head_hidden_size", None) or backbone.num_features
        self.stand_in = nn.Parameter(torch.zeros(features)) if fused else None
        self.embed = nn.Sequential(nn.Linear(metadata, METADATA_FEATURES), nn.GELU()) if metadata else None
        joined = features * (1 + fused + lesion_crop) + (METADATA_FEATURES if metadata else 0)
        self.head = nn.Linear(joined, len(GRADES))
        for name, key in (("mean", "mean"), ("deviation", "std")):
            self.register_buffer(name, 255 * torch.tensor(backbone.pretrained_cfg[key]).view(3, 1, 1))

    def forward(
        self, grey: Tensor, doppler: Tensor, has_doppler: Tensor, branch: Tensor | None = None
    ) -> Tensor:
        """Map uint8 pictures (B, 3, H, W) and flags (B,) to logits (B, 4).

        ``branch`` is the lesion crops (B, 3, H, W) or the metadata (B, M), for a grader that has either.
        """
        pictures = [grey] if branch is None or self.embed else [grey, branch]
        if self.stand_in is not None:
            # Counted before any work is queued: a GPU is waited for each time that flags serve as an index.
            present = has_doppler.nonzero()[:, 0].to(grey.device, non_blocking=True)
            pictures.append(doppler.index_select(0, present))
        # One pass, so that batch norm learns the statistics of the mix that it will be used on.
        parts = list(self._features(torch.cat(pictures)).split([len(each) for each in pictures]))
        if self.stand_in is not None:
            stand_ins = self.stand_in.to(parts[0].dtype).repeat(len(grey), 1)
            parts[-1] = stand_ins.index_copy(0, present, parts[-1])
        if self.embed:
            parts.append(self.embed(branch))
        return self.head(torch.cat(parts, dim=1))

    def _features(self, pictures: Tensor) -> Tensor:
        normalised = (pictures - self.mean) / self.deviation
        features = self.backbone.forward_features(normalised.contiguous(memory_format=torch.channels_last))
        return self.backbone.forward_head(self.last_features(features))
