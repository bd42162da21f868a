import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional as F

from synovia.segmentation.networks.layers import Conv3, Pointwise, upsample

quick = settings(derandomize=True, deadline=None, max_examples=30)
sizes = st.tuples(*[st.integers(1, 13)] * 3)


def features(*shape):
    return torch.randn(shape, dtype=torch.float64).to(memory_format=torch.channels_last_3d).requires_grad_()


def assert_same_function(found, expected, inputs):
    torch.testing.assert_close(found, expected)
    upstream = torch.randn_like(expected)
    torch.testing.assert_close(*(torch.autograd.grad(y, inputs, upstream) for y in (found, expected)))


@quick
@given(sizes, st.tuples(*[st.sampled_from([1, 2, 4, 8])] * 3), st.sampled_from([1, 3]))
def test_upsample_is_trilinear_interpolation_then_a_crop(size, strides, channels):
    torch.manual_seed(0)
    x = features(2, channels, *(-(-side // stride) for side, stride in zip(size, strides, strict=True)))
    expected = F.interpolate(x, scale_factor=strides, mode="trilinear")[..., : size[0], : size[1], : size[2]]
    assert_same_function(upsample(x, size), expected, [x])


@pytest.mark.parametrize("bias", [False, True])
def test_pointwise_equals_upsampling_then_concatenating_then_convolving(bias):
    torch.manual_seed(0)
    maps = [features(2, 3, 2, 3, 4), features(2, 4, 4, 6, 8), features(2, 2, 4, 6, 8)]
    layer = Pointwise(9, 5, bias=bias).double()
    joined = torch.cat([F.interpolate(x, (4, 6, 8), mode="trilinear") for x in maps], dim=1)
    expected = F.conv3d(joined, layer.weight[..., None, None, None], layer.bias)
    assert_same_function(layer(*maps), expected, [*maps, *layer.parameters()])


@quick
@given(sizes, st.integers(1, 2), st.sampled_from([1, 6]))
def test_conv3_is_a_convolution_dilated_within_frames(size, batch, dilation):
    torch.manual_seed(0)
    x, layer = features(batch, 2, *size), Conv3(2, 3, dilation=dilation, bias=True).double()
    spread = (1, dilation, dilation)
    expected = F.conv3d(x, layer.weight, layer.bias, padding=spread, dilation=spread)
    assert_same_function(layer(x), expected, [x, *layer.parameters()])


@pytest.mark.parametrize("frames", [4, 9])
def test_a_large_input_avoids_the_slow_kernel_with_the_same_result(monkeypatch, frames):
    monkeypatch.setattr("synovia.segmentation.networks.layers._MOST_VALUES", 100)
    torch.manual_seed(0)
    layer, x = Conv3(3, 4, dilation=2, bias=True).double(), features(2, 3, frames, 6, 7)
    outputs = layer(x), torch.nn.Conv3d.forward(layer, x)
    torch.testing.assert_close(*outputs)
    gradients = (torch.autograd.grad(output.square().mean(), [x, layer.weight]) for output in outputs)
    torch.testing.assert_close(*gradients)
