import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional as F
from torch.utils.flop_counter import FlopCounterMode

from synovia.segmentation.networks import winograd
from synovia.segmentation.networks.layers import Conv3
from synovia.segmentation.networks.winograd import winograd_convolution


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.tuples(*[st.integers(1, 26)] * 3), st.integers(1, 3), st.sampled_from([1, 1, 2, 6]))
def test_outputs_and_gradients_are_those_of_a_direct_convolution(size, batch, dilation):
    torch.manual_seed(0)
    x = torch.randn(batch, 3, *size, dtype=torch.float64, requires_grad=True)
    weight = torch.randn(2, 3, 3, 3, 3, dtype=torch.float64, requires_grad=True)
    spread = (1, dilation, dilation)
    found = winograd_convolution(x, weight, dilation)
    expected = F.conv3d(x, weight, padding=spread, dilation=spread)
    torch.testing.assert_close(found, expected)
    upstream = torch.randn_like(expected)
    torch.testing.assert_close(*(torch.autograd.grad(y, [x, weight], upstream) for y in (found, expected)))


@pytest.mark.parametrize("tiles", [1, 3, 7, 40, 150])
@pytest.mark.parametrize("dilation", [1, 2])
def test_the_size_of_a_chunk_changes_nothing(monkeypatch, tiles, dilation):
    torch.manual_seed(0)
    inputs = [torch.randn(shape).double().requires_grad_() for shape in ((2, 2, 9, 22, 19), (3, 2, 3, 3, 3))]
    monkeypatch.setattr(winograd, "_VALUES_PER_CHUNK", 1)
    monkeypatch.setattr(winograd, "_FEWEST_TILES", tiles)
    spread = (1, dilation, dilation)
    both = winograd_convolution(*inputs, dilation), F.conv3d(*inputs, padding=spread, dilation=spread)
    torch.testing.assert_close(*both)
    torch.testing.assert_close(*(torch.autograd.grad(y.square().sum(), inputs) for y in both))


def test_it_is_counted_as_a_direct_convolution():
    x, weight = torch.ones(2, 3, 9, 10, 11, requires_grad=True), torch.ones(4, 3, 3, 3, 3, requires_grad=True)
    with FlopCounterMode(display=False) as direct:
        F.conv3d(x, weight, padding=1).sum().backward()
    with FlopCounterMode(display=False) as ours:
        winograd_convolution(x, weight).sum().backward()
    assert ours.get_total_flops() == pytest.approx(direct.get_total_flops(), rel=0.01)


def test_a_wide_layer_takes_this_path_and_rounds_little():
    torch.manual_seed(0)
    layer, x = Conv3(96, 96), torch.randn(1, 96, 12, 16, 16).relu().requires_grad_()
    assert layer._suits_winograd(x)
    exact = F.conv3d(x.double(), layer.weight.double(), padding=1)
    assert (layer(x) - exact).abs().max() < 3e-5 * exact.std()
