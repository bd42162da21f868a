"""The segmentation paper's losses (equations 7 to 11), computed from logits in float32."""

from torch import Tensor
from torch.nn import functional as F

# The weights of the four pyramid levels in equation 11, from the finest to the coarsest.
LEVEL_WEIGHTS = (0.4, 0.5, 0.7, 0.8)

# Keeps equation 7 defined when both the prediction and the target are empty.
_SMOOTHING = 1e-5


def dice_loss(logits: Tensor, target: Tensor) -> Tensor:
    """Equation 7, ``1 - 2 sum(PG) / (sum(P²) + sum(G²))``, for each case and then averaged.

    ``logits`` and ``target`` are both (B, 1, D, H, W).
    """
    if logits.shape != target.shape:
        raise ValueError(f"The logits have shape {tuple(logits.shape)}, the target {tuple(target.shape)}.")
    predicted, truth = logits.float().sigmoid().flatten(1), target.float().flatten(1)
    overlap = (predicted * truth).sum(1)
    total = (predicted * predicted).sum(1) + (truth * truth).sum(1)
    return 1 - ((2 * overlap + _SMOOTHING) / (total + _SMOOTHING)).mean()


def segmentation_loss(outputs: Tensor | tuple[Tensor, ...], target: Tensor) -> Tensor:
    """Dice loss plus cross-entropy: equation 9 for one output, equation 11 for nine.

    The nine are the final logits, four from the single-layer features and four from the attention
    modules, each four from the finest level to the coarsest. All are (B, 1, D, H, W), like ``target``.
    """
    final, *levels = (outputs,) if isinstance(outputs, Tensor) else outputs
    weights = LEVEL_WEIGHTS * 2 if levels else ()
    if len(levels) != len(weights):
        raise ValueError(f"The loss takes 1 or {1 + len(weights)} outputs, not {1 + len(levels)}.")
    loss = _output_loss(final, target)
    for weight, logits in zip(weights, levels, strict=True):
        loss = loss + weight * _output_loss(logits, target)
    return loss


def _output_loss(logits: Tensor, target: Tensor) -> Tensor:
    # Equation 8 is printed as a sum with no minus sign; the usual mean cross-entropy is what is meant.
    logits, target = logits.float(), target.float()
    return dice_loss(logits, target) + F.binary_cross_entropy_with_logits(logits, target)
