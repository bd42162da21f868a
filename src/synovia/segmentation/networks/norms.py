"""Group and instance norm with their activation, for feature maps (B, C, D, H, W) stored channels-last.

PyTorch's own norms change the layout on a GPU, and on the CPU add up millions of voxels one by one,
which rounds badly. A norm and an activation also each keep their input for the backward pass, where
here one map is kept for the two. Each pass over a map is one of batch norm's kernels, which read
half precision and add up in single.
"""

from typing import Any

import torch
from torch import Tensor, nn

_EPSILON = 1e-5


class Norm(nn.Module):
    """Normalise each case's ``groups`` of channels (by default each channel), then apply a leaky ReLU.

    ``slope`` is the activation's below zero: 1 is no activation, 0 a ReLU, and learned it is a PReLU.
    A group of one value has no variance, and keeps its value where the norm would erase it.
    With gradients off it overwrites its input, which saves asking for new memory.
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
        cases = tokens.split(1) if len(x) > 1 else [tokens]
        options = self.groups, self.weight, self.bias, self.slope, not torch.is_grad_enabled()
        done = [_Norm.apply(case, *options) for case in cases]
        return (torch.cat(done) if len(x) > 1 else done[0]).movedim(-1, 1)


class _Norm(torch.autograd.Function):
    """On one case's tokens (1, D, H, W, C). Statistics are (C,), in float32 at least.

    The kernels see the tokens as lines (D × H, W × C), so that no sum runs over more than a few thousand.
    """

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        groups: int,
        weight: Tensor | None,
        bias: Tensor | None,
        slope: Tensor | float,
        overwrite: bool,
    ) -> Tensor:
        x = x.contiguous()
        ctx.groups, ctx.lone = groups, x.numel() == groups
        mean, variance = _moments(x, groups)
        if ctx.lone:
            mean, variance = torch.zeros_like(mean), torch.ones_like(variance) - _EPSILON
        inverse_spread = (variance + _EPSILON).rsqrt()
        scale = inverse_spread if weight is None else weight * inverse_spread
        ctx.save_for_backward(
            x, mean, inverse_spread, scale, bias, slope if isinstance(slope, Tensor) else None
        )
        # Reading a learned slope is free on the CPU, but would make the host wait for a GPU.
        ctx.slope = float(slope) if x.is_cpu or not isinstance(slope, Tensor) else None
        if overwrite:
            out = torch.addcmul(-mean * scale if bias is None else bias - mean * scale, x, scale, out=x)
        else:
            out = _affine(x, mean, scale, bias)
        if ctx.slope is None:
            return torch.prelu(out, torch.as_tensor(slope, dtype=out.dtype))
        return out if ctx.slope == 1 else nn.functional.leaky_relu_(out, ctx.slope)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, mean, inverse_spread, scale, bias, learned_slope = ctx.saved_tensors
        grad, grad_slope = grad.contiguous(), None
        if ctx.slope != 1 or learned_slope is not None:
            normalised = _affine(x, mean, scale, bias)
            if learned_slope is not None:
                # The part below zero is the whole less the part above it, which needs no further map.
                zero = torch.zeros_like(mean)
                whole = _sums(grad, normalised, zero)[0]
                grad_slope = (whole - _sums(grad, normalised.relu_(), zero)[0]).sum()[None]
            if ctx.slope is None:
                grad = torch.where(normalised > 0, grad, grad * learned_slope.to(grad.dtype))
            else:
                grad = torch.ops.aten.leaky_relu_backward(
                    grad, normalised, ctx.slope, False, grad_input=normalised
                )

        centred, grad_bias = _sums(grad, x, mean)
        grad_weight = centred * inverse_spread
        share = 0 if ctx.lone else -len(mean) / x.numel()  # what each value has in its group's statistics
        factor = _group_mean(grad_weight * scale, ctx.groups) * inverse_spread * share
        offset = _group_mean(grad_bias * scale, ctx.groups) * share
        grad_x = _affine(x, mean, factor, offset).addcmul_(grad, scale.to(x.dtype))
        affine = (grad_weight, grad_bias) if ctx.needs_input_grad[2] else (None, None)
        return grad_x, None, *affine, grad_slope, None


def _lines(x: Tensor) -> Tensor:
    return x.view(-1, x.shape[-2] * x.shape[-1])


def _moments(x: Tensor, groups: int) -> tuple[Tensor, Tensor]:
    """The mean and variance of each channel's group."""
    lines = _lines(x)
    unused = lines.new_zeros(2, lines.shape[1], dtype=torch.promote_types(x.dtype, torch.float32))
    # Costs are counted on tensors without values, which this kernel does not take.
    moments = unused if x.is_meta else torch.batch_norm_update_stats(lines, unused[0], unused[1], 0)
    means, variances = (each.view(x.shape[-2:]) for each in moments)
    mean = _group_mean(means.mean(0), groups)
    return mean, _group_mean((variances + (means - mean).square()).mean(0), groups)


def _affine(x: Tensor, centre: Tensor, scale: Tensor, shift: Tensor | None) -> Tensor:
    """``(x - centre) * scale + shift``, in one pass."""
    centre, scale = centre.repeat(x.shape[-2]), scale.repeat(x.shape[-2])
    shift = None if shift is None else shift.repeat(x.shape[-2])
    lines = torch.native_batch_norm(_lines(x), scale, shift, centre, torch.ones_like(scale), False, 0, 0)[0]
    return lines.view(x.shape)


def _sums(grad: Tensor, x: Tensor, centre: Tensor) -> tuple[Tensor, Tensor]:
    """Each channel's sum of ``grad * (x - centre)``, and of ``grad``, in one pass."""
    centre = centre.repeat(x.shape[-2])
    ones = torch.ones_like(centre)
    _, weighted, plain = torch.ops.aten.native_batch_norm_backward(
        _lines(grad), _lines(x), ones, None, None, centre, ones, True, 0, [False, True, True]
    )
    return weighted.view(x.shape[-2:]).sum(0), plain.view(x.shape[-2:]).sum(0)


def _group_mean(values: Tensor, groups: int) -> Tensor:
    """Replace each channel's value, in (C,), by the mean of its group's."""
    if groups == len(values):
        return values
    return values.view(groups, -1).mean(1).repeat_interleave(len(values) // groups)
