"""Multi-head self-attention within (shifted) windows, with a learned relative position bias."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from synovia.linear import Linear
from synovia.segmentation.networks.windows import WindowGroup, window_layout

# How many attention scores the CPU's backward pass holds at once: few enough to stay in its cache.
_SCORES_PER_CHUNK = 2**19


class WindowAttention(nn.Module):
    """W-MSA when ``shift`` is 0, and SW-MSA otherwise (equations 1 and 2 of the segmentation paper)."""

    def __init__(self, channels: int, heads: int, window: int, shift: int) -> None:
        super().__init__()
        self.heads, self.window, self.shift = heads, window, shift
        inner = channels + -channels % heads  # Rounded up, so that any feature size splits into heads.
        self.qkv = Linear(channels, 3 * inner)
        self.project = Linear(inner, channels)
        self.bias_table = nn.Parameter(0.02 * torch.randn(heads, (2 * window - 1) ** 3))

    def forward(self, x: Tensor) -> Tensor:
        """Map tokens (B, D, H, W, C) to the same shape."""
        layout = window_layout(tuple(x.shape[1:4]), self.window, self.shift, x.device)
        qkv = self.qkv(x.flatten(1, 3).index_select(1, layout.order))
        parts = qkv.split([group.count * group.tokens for group in layout.groups], dim=1)
        attended = torch.cat([self._attend(*pair) for pair in zip(parts, layout.groups, strict=True)], dim=1)
        return self.project(attended).index_select(1, layout.inverse).view(x.shape)

    def _attend(self, qkv: Tensor, group: WindowGroup) -> Tensor:
        """Map one group's queries, keys and values (B, windows × N, 3C) to (B, windows × N, C)."""
        batch, tokens = len(qkv), group.tokens
        qkv = qkv.reshape(batch * group.count, tokens, -1)
        bias = self.bias_table.gather(1, group.offsets.view(1, -1).expand(self.heads, -1))
        bias = bias.view(self.heads, tokens, -1)
        if padding := bias.shape[-1] - tokens:
            # Padding is zeros, so all of it has the same key and value: the projection's bias.
            # One such token, with the summed weight of them all, stands for it exactly.
            bias, padding_bias = bias.split([tokens, padding], dim=-1)
            bias = torch.cat([bias, padding_bias.logsumexp(-1, keepdim=True)], dim=-1)
            qkv = torch.cat([qkv, self.qkv.bias.to(qkv.dtype).expand(len(qkv), 1, -1)], dim=1)
        query, key, value = (part.transpose(1, 2) for part in qkv.unflatten(2, (3, self.heads, -1)).unbind(2))
        attended = biased_attention(query[:, :, :tokens], key, value, bias[None].to(qkv.dtype))
        return attended.transpose(1, 2).reshape(batch, group.count * tokens, -1)


def biased_attention(query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
    """Fused attention of ``query`` (windows, heads, N, C) to ``key`` and ``value`` (windows, heads, M, C).

    All the windows share ``bias`` (1, heads, N, M), which has the others' type.
    """
    if query.is_cpu:
        return _CpuAttention.apply(query, key, value, bias)
    channels = query.shape[-1]
    if spare := -channels % 8:  # CUDA's fused kernels take heads in multiples of 8 channels only.
        query, key, value = (F.pad(part, (0, spare)) for part in (query, key, value))
    # Not cuDNN's, an H100's first choice, which would be compiled for each of a hundred shapes of window.
    with sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        return F.scaled_dot_product_attention(query, key, value, bias, scale=channels**-0.5)[..., :channels]


class _CpuAttention(torch.autograd.Function):
    """The CPU's fused attention, with the gradient of the bias that it lacks.

    Given a bias that needs a gradient, PyTorch falls back on storing every window's scores.
    Recomputing them a few windows at a time is faster, and stores none.
    """

    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(query, key, value, bias)
        return F.scaled_dot_product_attention(query, key, value, bias.detach())

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, ...]:
        precision = torch.promote_types(grad.dtype, torch.float32)
        grad, query, key, value, bias = (x.to(precision).contiguous() for x in (grad, *ctx.saved_tensors))
        scale = query.shape[-1] ** -0.5
        step = max(1, _SCORES_PER_CHUNK // bias.numel())
        grad_bias, chunks = torch.zeros_like(bias), []
        for g, q, k, v in zip(*(x.split(step) for x in (grad, query * scale, key, value)), strict=True):
            weights = (q @ k.mT).add_(bias).softmax(-1)
            grad_scores = torch.ops.aten._softmax_backward_data(g @ v.mT, weights, -1, precision)
            grad_bias += grad_scores.sum(0)
            chunks.append((grad_scores @ k * scale, (q.mT @ grad_scores).mT, (g.mT @ weights).mT))
        return *(torch.cat(parts) for parts in zip(*chunks, strict=True)), grad_bias
