"""Muon (Jordan and others, 2024), which reaches a given Dice in far fewer steps than Adam does.

PyTorch's own takes nothing but matrices, so neither convolutions nor biases.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _ADAM_MEMORY = 0.9, 0.999
_ADAM_STEP = 0.2  # the usual size of Adam's update, which Muon's is scaled to, so that one rate serves both
_QUINTIC, _ROUNDS = (3.4445, -4.775, 2.0315), 5


class Muon(torch.optim.Optimizer):
    """Moves a layer equally far in every direction of its gradient. Other weights get AdamW's step."""

    def __init__(self, params: Iterable[Any], lr: float, weight_decay: float) -> None:
        super().__init__(params, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    is_layer = weight.ndim > 1 and len(weight) > 1  # the logits' layer is left to Adam
                    update = (_muon_update if is_layer else _adam_update)(weight.grad, self.state[weight])
                    weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=group["lr"])


def orthogonalised(matrix: Tensor) -> Tensor:
    """Bring every singular value near to 1 and keep the singular vectors, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


def _muon_update(gradient: Tensor, state: dict[str, Tensor]) -> Tensor:
    if not state:
        state["mean"] = torch.zeros_like(gradient)
    ahead = gradient.lerp(state["mean"].lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM).flatten(1)
    return orthogonalised(ahead).reshape(gradient.shape) * (_ADAM_STEP * max(ahead.shape) ** 0.5)


def _adam_update(gradient: Tensor, state: dict[str, Tensor]) -> Tensor:
    if not state:
        state.update(mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient), step=torch.zeros(()))
    step = float(state["step"].add_(1))
    mean = state["mean"].lerp_(gradient, 1 - _MOMENTUM) / (1 - _MOMENTUM**step)
    square = state["square"].lerp_(gradient.square(), 1 - _ADAM_MEMORY) / (1 - _ADAM_MEMORY**step)
    return mean / (square.sqrt() + 1e-8)
