"""Group and instance norm with their activation, for feature maps (B, C, D, H, W) stored channels-last.

PyTorch's own norms change the layout on a GPU, and on the CPU add up millions of voxels one by one,
which rounds badly. A norm and an activation also each keep their input for the backward pass, where
here one map is kept for the two.
"""

from typing import Any

import torch
from torch import Tensor, nn

_EPSILON = 1e-5


class Norm(nn.Module):
    """Normalise each case's ``groups`` of channels (by default each channel), then apply a leaky ReLU.

    ``slope`` is the activation's below zero: 1 is no activation, 0 a ReLU, and learned it is a PReLU.
    A group of one value has no variance, and keeps its value where the norm would erase it.
    """

    def __init__(
        self,
        channels: int,
        groups: int | None = None,
        *,
        affine: bool = True,
        slope: float = 1.0,
        learn_slope: bool = False,
    ) -> None:
        super().__init__()
        self.groups = groups or channels
        self.weight = nn.Parameter(torch.ones(channels)) if affine else None
        self.bias = nn.Parameter(torch.zeros(channels)) if affine else None
        self.slope = nn.Parameter(torch.full((1,), slope)) if learn_slope else slope

    def forward(self, x: Tensor) -> Tensor:
        tokens = x.movedim(1, -1)
        flat = _Norm.apply(tokens.flatten(1, 3), self.groups, self.weight, self.bias, self.slope)
        return flat.view(tokens.shape).movedim(-1, 1)


class _Norm(torch.autograd.Function):
    """On tokens (B, N, C). Statistics are (B, 1, C), in float32 at least whatever the tokens' type."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, groups: int, weight: Tensor | None, bias: Tensor | None, slope: Tensor | float
    ) -> Tensor:
        out = torch.empty_like(x, memory_format=torch.contiguous_format)
        ctx.groups, ctx.lone = groups, x[0].numel() == groups
        if ctx.lone:
            mean, spread = torch.zeros_like(x), torch.ones_like(x)
        else:
            mean = _group_mean(_mean(x), groups)
            spread = (_group_mean(_mean_square(x, mean, out), groups) + _EPSILON).sqrt()
        scale = 1 / spread if weight is None else weight / spread
        shift = -mean * scale if bias is None else bias - mean * scale
        ctx.save_for_backward(x, mean, spread, scale, shift, slope if isinstance(slope, Tensor) else None)
        # Reading a learned slope is free on the CPU, but would make the host wait for a GPU.
        ctx.slope = float(slope) if x.is_cpu or not isinstance(slope, Tensor) else None
        torch.addcmul(shift, x, scale, out=out)
        if ctx.slope is None:
            return torch.prelu(out, torch.as_tensor(slope, dtype=out.dtype))
        return out if ctx.slope == 1 else nn.functional.leaky_relu_(out, ctx.slope)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, mean, spread, scale, shift, learned_slope = ctx.saved_tensors
        work, grad_slope = torch.empty_like(x, memory_format=torch.contiguous_format), None
        if ctx.slope != 1 or learned_slope is not None:
            normalised, upstream = torch.addcmul(shift, x, scale, out=work), grad
            if ctx.slope is None:
                grad = torch.where(normalised > 0, grad, grad * learned_slope.to(grad.dtype))
            else:
                grad = torch.ops.aten.leaky_relu_backward(grad, normalised, ctx.slope, False)
            if learned_slope is not None:
                grad_slope = normalised.clamp_(max=0).mul_(upstream).sum(dtype=mean.dtype)[None]

        # The means of the gradient, and of its product with the standardised input.
        plain = _mean(grad)
        weighted = (_mean(torch.mul(grad, x, out=work)) - mean * plain) / spread
        if ctx.lone:
            torch.mul(grad, scale, out=work)
        else:
            factor = -_group_mean(weighted * scale, ctx.groups) / spread
            offset = -_group_mean(plain * scale, ctx.groups) - factor * mean
            torch.addcmul(offset, x, factor, out=work).addcmul_(grad, scale)
        affine = [
            x.shape[1] * part.sum((0, 1)) if ctx.needs_input_grad[2] else None for part in (weighted, plain)
        ]
        return work, None, *affine, grad_slope


def _mean(x: Tensor) -> Tensor:
    return x.mean(1, keepdim=True, dtype=torch.promote_types(x.dtype, torch.float32))


def _mean_square(x: Tensor, centre: Tensor, work: Tensor) -> Tensor:
    """The mean square about ``centre``. ``work`` is overwritten."""
    centred = torch.sub(x, centre, out=work)
    if x.is_cpu and x.dtype != torch.float16:
        return _mean(centred.square_())
    # Squares can overflow half precision, and on a GPU this takes one pass.
    return torch.linalg.vector_norm(centred, dim=1, keepdim=True, dtype=centre.dtype).square() / x.shape[1]


def _group_mean(values: Tensor, groups: int) -> Tensor:
    """Replace each channel's value, in (B, 1, C), by the mean of its group's."""
    if groups == values.shape[-1]:
        return values
    grouped = values.unflatten(-1, (groups, -1))
    return grouped.mean(-1, keepdim=True).expand_as(grouped).flatten(-2)
