from copy import deepcopy

import torch
from torch import nn
from torch.nn import functional as F

from synovia.linear import Linear, linear, quicken_linear_layers


def test_a_wide_linear_layer_has_pytorchs_values_and_gradients():
    torch.manual_seed(0)
    x = torch.randn(2, 9, 31, 33, 64)[:, ::2].requires_grad_()
    inputs = x, (torch.randn(40, 64) / 8).requires_grad_(), torch.randn(40, requires_grad=True)
    found, expected = linear(*inputs), F.linear(*inputs)
    torch.testing.assert_close(found, expected)
    upstream = torch.randn_like(expected) / 100
    torch.testing.assert_close(*(torch.autograd.grad(y, inputs, upstream) for y in (found, expected)))


def test_a_quickened_network_keeps_its_weights_and_its_answer():
    torch.manual_seed(0)
    stock, x = nn.Sequential(nn.Linear(64, 96), nn.GELU(), nn.Linear(96, 2)), torch.randn(4000, 64)
    ours = deepcopy(stock)
    quicken_linear_layers(ours)
    assert isinstance(ours[0], Linear)
    torch.testing.assert_close(ours.state_dict(), stock.state_dict())
    torch.testing.assert_close(ours(x), stock(x))
