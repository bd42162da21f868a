"""The attentive grader: a frozen backbone describes each cell of a picture, and a small head weighs them.

Only the head is trained, so a picture's cells are computed once for all epochs and folds.
"""

import hashlib
from collections.abc import Callable, Sequence
from math import ceil
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from synovia.errors import InputError
from synovia.grading.metrics import GRADES

DEPTHS = (1 / 2, 2 / 3)  # of the backbone; later layers describe everyday objects rather than texture
CELL = 28  # pixels a side
POOLS, POOL_WIDTH = 4, 16
CHANNEL_DROPOUT, CELL_DROPOUT = 0.2, 0.3
# Adam moves every weight by about the learning rate a step, so those that stand alone are scaled up.
DEPTH_GAIN, GRADE_GAIN, SCORE_GAIN = 10, 10, 2


class CellReader(nn.Module):
    """Attention pooling (Ilse et al. 2018) that knows each cell's depth below the probe."""

    def __init__(self, channels: int, rows: int) -> None:
        super().__init__()
        self.project = nn.Linear(channels, POOLS * (1 + POOL_WIDTH))
        self.depth_bias = nn.Parameter(torch.zeros(rows, 1, POOLS))
        self.worth = nn.Parameter(torch.zeros(POOLS, POOL_WIDTH))

    def forward(self, cells: Tensor) -> Tensor:
        """Map cells (B, versions, rows, columns, C) to a score's parts (B, versions, rows, columns)."""
        cells = cells * F.dropout(torch.ones_like(cells[:, :, :1, :1]), CHANNEL_DROPOUT, self.training)
        projected = self.project(cells).float().unflatten(-1, (POOLS, -1))
        interest = projected[..., 0] + DEPTH_GAIN * self.depth_bias
        if self.training:
            interest = interest - 1e4 * (torch.rand_like(interest[..., :1]) < CELL_DROPOUT)
        attention = interest.flatten(2, 3).softmax(dim=2).view_as(interest)
        findings = (F.gelu(projected[..., 1:]) * self.worth).sum(dim=-1)
        return SCORE_GAIN * (attention * findings).sum(dim=-1)


class Describer(nn.Module):
    """A frozen backbone, as far as its middle layers."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, backbone: Any, size: int, aspect: float = 1) -> None:
        """Square pictures of ``size`` are narrowed or flattened to ``aspect``, their height over width."""
        super().__init__()
        if not hasattr(backbone, "prune_intermediate_layers"):
            raise InputError(
                "timm does not give this backbone's middle layers. Name another under grading.backbones, "
                "or set grading.head to linear and grading.outline to false."
            )
        layers = list(backbone.feature_info)
        self.taps = sorted({ceil(depth * len(layers)) - 1 for depth in DEPTHS})
        backbone.prune_intermediate_layers(self.taps)
        self.backbone = backbone.eval().requires_grad_(False)
        self.size = size
        self.shape = [
            size if share >= 1 else CELL * round(share * size / CELL) for share in (aspect, 1 / aspect)
        ]
        rows, columns = (round(side / CELL) for side in self.shape)
        self.grid = rows, columns
        self.channels = sum(layers[tap]["num_chs"] for tap in self.taps)
        for name, key in (("mean", "mean"), ("deviation", "std")):
            self.register_buffer(name, 255 * torch.tensor(backbone.pretrained_cfg[key]).view(3, 1, 1))

    @torch.no_grad()
    def cells(self, pictures: Tensor) -> Tensor:
        """Describe uint8 pictures (B, 3, H, W), plain and mirrored: float16 (B, 2, rows, columns, C).

        The mirrored version's cells are put back in the picture's own order. Cells pass through unchanged.
        """
        if pictures.is_floating_point():
            return pictures
        shaped = F.interpolate(pictures.float(), self.shape, mode="bilinear", antialias=True)
        normalised = (torch.cat([shaped, shaped.flip(3)]) - self.mean) / self.deviation
        maps = self.backbone.eval().forward_intermediates(
            normalised, indices=self.taps, stop_early=True, intermediates_only=True
        )
        evened = [F.layer_norm(each.movedim(1, -1), each.shape[1:2]).movedim(-1, 1) for each in maps]
        pooled = torch.cat([F.adaptive_avg_pool2d(each, self.grid) for each in evened], dim=1)
        plain, mirrored = pooled.movedim(1, -1).half().chunk(2)
        return torch.stack([plain, mirrored.flip(2)], dim=1)

    def cells_digest(self) -> str:
        """The same for two graders only if they give the same ``cells``."""
        digest = hashlib.sha256(repr((self.taps, self.shape)).encode())
        for weight in self.backbone.state_dict().values():
            digest.update(weight.cpu().numpy().tobytes())
        return digest.hexdigest()[:16]


class AttentiveGrader(Describer):
    """Adds the cells of a view's pictures up to one severity score, from which the grades' odds follow.

    ``logit(grade) = (grade - 1.5) * score + bias(grade)``, the adjacent-categories model.
    """

    cell_mean: Tensor
    cell_deviation: Tensor
    steps: Tensor

    def __init__(
        self,
        backbone: Any,
        size: int,
        aspect: float = 1,
        *,
        fused: bool,
        lesion_crop: bool = False,
        metadata: int = 0,
    ) -> None:
        super().__init__(backbone, size, aspect)
        channels, rows = self.channels, self.grid[0]
        self.grey = CellReader(channels, rows)
        self.doppler = CellReader(channels, rows) if fused else None
        self.lesion = CellReader(channels, rows) if lesion_crop else None
        self.metadata = nn.Linear(metadata, 1, bias=False) if metadata else None
        self.bias = nn.Parameter(torch.zeros(len(GRADES)))
        self.register_buffer("steps", torch.tensor(GRADES - GRADES.mean()).float(), persistent=False)
        self.register_buffer("cell_mean", torch.zeros(channels))
        self.register_buffer("cell_deviation", torch.ones(channels))

    def forward(
        self, grey: Tensor, doppler: Tensor, has_doppler: Tensor, branch: Tensor | None = None
    ) -> Tensor:
        """As ``Grader.forward``, to logits (B, 4). In place of any pictures it takes their ``cells``."""
        score = self.parts(grey, doppler, has_doppler).sum(dim=(1, 2, 3))
        if self.lesion:
            score = score + self._read(self.lesion, branch).sum(dim=(1, 2))
        if self.metadata:
            score = score + self.metadata(branch)[:, 0]
        return score[:, None] * self.steps + GRADE_GAIN * self.bias

    def parts(self, grey: Tensor, doppler: Tensor, has_doppler: Tensor) -> Tensor:
        """What each cell of a view's two pictures adds to the score: (B, 2, rows, columns)."""
        of_grey = self._read(self.grey, grey)
        of_doppler = self._read(self.doppler, doppler) if self.doppler else torch.zeros_like(of_grey)
        present = has_doppler.to(of_grey.device, non_blocking=True)
        return torch.stack([of_grey, of_doppler * present[:, None, None]], dim=1)

    def standardise_like(self, cells: Tensor) -> None:
        """Take each channel's mean and spread from training ``cells`` (..., C)."""
        deviation, self.cell_mean = torch.std_mean(cells.flatten(0, -2).float(), dim=0)
        self.cell_deviation = deviation + 1e-3  # a channel can be all but constant

    def _read(self, reader: CellReader, pictures: Any) -> Tensor:
        return reader((self.cells(pictures).float() - self.cell_mean) / self.cell_deviation).mean(dim=1)


def shared_part(folds: Sequence[nn.Module]) -> Callable[[list[Tensor]], list[Tensor]]:
    """What a model's folds all do alike to a batch of inputs, so that it need be done only once."""
    graders = [fold for fold in folds if isinstance(fold, AttentiveGrader)]
    if len({grader.cells_digest() for grader in graders}) != 1:
        return list

    def describe(inputs: list[Tensor]) -> list[Tensor]:
        grey, doppler, has_doppler, *branch = inputs
        cells = graders[0].cells(torch.cat([grey, doppler[has_doppler]]))
        flow = torch.zeros_like(cells[: len(grey)])
        flow[has_doppler] = cells[len(grey) :]
        return [cells[: len(grey)], flow, has_doppler, *branch]

    return describe
