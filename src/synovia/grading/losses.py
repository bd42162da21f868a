"""The grading paper's objective: weighted cross-entropy plus λ times a cumulative, ordinal term."""

import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn import functional as F

from synovia.grading.metrics import GRADES


def class_weights(grades: ArrayLike) -> Tensor:
    """Inverse frequencies (4,), scaled to average 1 over the cases. An absent grade gets 1."""
    counts = torch.tensor(grades).bincount(minlength=len(GRADES))
    present = counts > 0
    return torch.where(present, counts.sum() / (present.sum() * counts), 1.0)


def cumulative_loss(logits: Tensor, grades: Tensor) -> Tensor:
    """Mean binary cross-entropy of P(grade > t) for t = 0, 1, 2; ``logits`` (B, 4), ``grades`` (B,).

    Both sides of each threshold are summed in log space, so a confident mistake stays finite.
    """
    log_p = logits.float().log_softmax(dim=1)
    log_at_most = log_p.logcumsumexp(dim=1)[:, :-1]
    log_above = log_p.flip(1).logcumsumexp(dim=1).flip(1)[:, 1:]
    is_above = grades[:, None] > torch.arange(len(GRADES) - 1, device=grades.device)
    return -torch.where(is_above, log_above, log_at_most).mean()


def grading_loss(logits: Tensor, grades: Tensor, *, weights: Tensor, ordinal_weight: float) -> Tensor:
    """``L = L_CE + λ L_ord``, as a plain mean over the batch; ``weights`` (4,) is one for each grade."""
    cross_entropy = F.cross_entropy(logits.float(), grades, weight=weights, reduction="none").mean()
    return cross_entropy + ordinal_weight * cumulative_loss(logits, grades)
