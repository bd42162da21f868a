"""Where a grader looked: an attentive head's own cells, a Swin Transformer's attention, or Grad-CAM."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from math import isqrt
from typing import Any

import torch
from timm.models.swin_transformer import SwinTransformer
from torch import Tensor, nn
from torch.nn import functional as F

from synovia.grading.attentive import AttentiveGrader
from synovia.grading.model import Grader

Seen = dict[nn.Module, tuple[Tensor, Tensor]]  # each watched layer's input and output


def explain(grader: Grader | AttentiveGrader, inputs: Sequence[Tensor], grades: Tensor) -> Tensor:
    """The evidence for ``grades`` (B,) in each view's grey-scale and Doppler picture: (B, 2, H, W).

    A view's two maps sum to 1 together, or to 0 if nothing speaks for the grade.
    """
    if isinstance(grader, AttentiveGrader):
        # A low grade's logit falls as the score rises, so its evidence is what pulls the score down.
        evidence = grader.parts(*inputs).detach() * grader.steps[grades, None, None, None]
        maps = F.interpolate(evidence.relu(), grader.size, mode="bilinear")
    else:
        maps = _traced_back(grader, inputs, grades)
    return maps / maps.sum(dim=(1, 2, 3), keepdim=True).clamp_min(1e-30)


def _traced_back(grader: Grader, inputs: Sequence[Tensor], grades: Tensor) -> Tensor:
    """The evidence (B, 2, H, W), found by gradients."""
    grey, doppler, has_doppler = inputs
    backbone: Any = grader.backbone
    if isinstance(backbone, SwinTransformer):
        # Early stages see little but speckle, and are the dearest to go back through.
        stages: Any = backbone.layers[-2:]
        blocks = [block for stage in stages for block in stage.blocks]
        layers = [layer for block in blocks for layer in (block.norm1, block.attn.qkv)]
    else:
        layers = [_last_spatial_layer(grader)]

    with torch.enable_grad(), _watching(layers) as seen:
        logits = grader(grey, doppler, has_doppler)
        evidence = (logits.gather(1, grades[:, None]) - logits.mean(dim=1, keepdim=True)).sum()
        if isinstance(backbone, SwinTransformer):
            grids = _attention_received(blocks, seen, evidence)
        else:
            grids = [_grad_cam(backbone, seen[layers[0]][1], evidence)]

    size = grey.shape[2:]
    spread = [
        F.interpolate(grid.detach()[:, None], size, mode="bilinear")[:, 0] * grid[0].numel() for grid in grids
    ]
    by_picture = torch.stack(spread).sum(dim=0)
    maps = torch.stack([by_picture[: len(grey)], torch.zeros_like(by_picture[: len(grey)])], dim=1)
    if len(by_picture) > len(grey):
        maps[has_doppler, 1] = by_picture[len(grey) :]
    return maps


def _attention_received(blocks: list[Any], seen: Seen, evidence: Tensor) -> list[Tensor]:
    """For each block, the attention that each patch receives, weighted by its gradient: (pictures, h, w).

    Summed over queries, attention times its gradient equals a patch's value times the value's gradient,
    so the attention matrices need never be formed. Each head counts only where it raises the evidence.
    """
    gradients = torch.autograd.grad(
        evidence, [seen[block.attn.qkv][1] for block in blocks], retain_graph=True
    )
    grids = []
    for block, gradient in zip(blocks, gradients, strict=True):
        windows, qkv = seen[block.attn.qkv]
        values = (qkv * gradient).detach().unflatten(-1, (3, block.attn.num_heads, -1))[..., 2, :, :]
        received = values.sum(dim=-1).relu().sum(dim=-1, keepdim=True)
        # Cutting windows only moves patches about, so its backward pass puts each one back in its place.
        (placed,) = torch.autograd.grad(
            windows, seen[block.norm1][1], received.expand_as(windows), retain_graph=True
        )
        grids.append(placed[..., 0])
    return grids


def _last_spatial_layer(grader: Grader) -> nn.Module:
    """Where Grad-CAM listens. After the last block of a network with a class token, no patch counts."""
    backbone: Any = grader.backbone
    if hasattr(backbone, "num_prefix_tokens"):
        return backbone.get_submodule(backbone.feature_info[-2]["module"])
    if any("cls_token" in name for name, _ in backbone.named_parameters()):
        convolutions = [layer for layer in backbone.modules() if isinstance(layer, nn.Conv2d)]
        return [layer for layer in convolutions if layer.stride[0] > 1][-1]  # it opens the last stage
    return grader.last_features


def _grad_cam(backbone: Any, features: Tensor, evidence: Tensor) -> Tensor:
    """The positive part of the channels' sum, each weighted by its mean gradient: (pictures, h, w)."""
    pair = torch.stack([features, *torch.autograd.grad(evidence, features)])
    if features.ndim == 3:
        side = isqrt(features.shape[1])  # any class tokens stand before the square of patches
        pair = pair[:, :, -(side**2) :].unflatten(2, (side, side))
    elif getattr(backbone, "output_fmt", "NCHW") != "NHWC":
        pair = pair.movedim(2, -1)
    return (pair[0] * pair[1].mean(dim=(1, 2), keepdim=True)).sum(dim=-1).relu()


@contextmanager
def _watching(layers: list[nn.Module]) -> Iterator[Seen]:
    """Record the layers' tensors. Gradients start at the first, whether or not any weight wants one."""
    seen: Seen = {}

    def record(layer: nn.Module, arguments: tuple[Tensor, ...], output: Tensor) -> Tensor:
        seen[layer] = arguments[0], output if seen else output.detach().requires_grad_()
        return seen[layer][1]

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_hook(record))
        yield seen
