"""Linear layers that take the quicker of PyTorch's two CPU libraries."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """``F.linear``. A large float32 one on the CPU goes as a convolution, so that oneDNN does it.

    PyTorch's matrix products go to MKL, which runs at under half that speed on AMD processors.
    """
    is_large = min(weight.shape) >= 32 and x.numel() * len(weight) >= 2**24
    if not (is_large and x.is_cpu and x.dtype == torch.float32) or torch.is_autocast_enabled("cpu"):
        return F.linear(x, weight, bias)
    line = x.reshape(1, 1, -1, x.shape[-1]).movedim(-1, 1)
    # Dilating a lone tap changes nothing, but without it one thread would pass over oneDNN.
    return F.conv2d(line, weight[..., None, None], bias, dilation=2).movedim(1, -1).reshape(*x.shape[:-1], -1)


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


def quicken_linear_layers(network: nn.Module) -> None:
    """Give another library's ``network`` our linear layers. Its weights and their names stay the same."""
    for layer in network.modules():
        if type(layer) is nn.Linear:
            layer.__class__ = Linear
