import pytest
import torch
from monai.networks.nets.swin_unetr import SwinTransformer

from synovia.bench.outputs import swin_encoder_weights, unsettle
from synovia.segmentation.networks.swin import SwinEncoder


def monai_levels(network, volume):
    """MONAI's normalised features before each patch merging."""
    taps = []
    for stage in (network.layers1, network.layers2, network.layers3, network.layers4):
        stage[0].downsample.register_forward_pre_hook(lambda _, inputs: taps.append(inputs[0]))
    network(volume)
    return [network.proj_out(tap.movedim(-1, 1), normalize=True) for tap in taps]


# MONAI's position bias is right only while rows and columns both fill a window, in all four stages.
@pytest.mark.parametrize(
    ("shape", "feature_size", "window"),
    [
        pytest.param((1, 1, 32, 32, 32), 6, 2, id="whole windows"),
        pytest.param((2, 1, 16, 48, 48), 12, 3, id="padded, in a batch"),
        pytest.param((1, 1, 19, 37, 51), 9, 3, id="odd sides"),
        pytest.param((1, 1, 22, 52, 64), 12, 4, id="even window"),
        pytest.param((1, 1, 4, 100, 112), 48, 7, id="the paper's feature size and window"),
    ],
)
def test_outputs_and_gradients_match_monai(shape, feature_size, window):
    torch.manual_seed(0)
    theirs = SwinTransformer(
        1, feature_size, (window,) * 3, (2, 2, 2), (2, 2, 2, 2), (3, 6, 12, 24), downsample="mergingv2"
    )
    unsettle(theirs)
    ours = SwinEncoder(feature_size, window)
    ours.load_state_dict(swin_encoder_weights(theirs.state_dict()))
    volume = torch.randn(shape, requires_grad=True)

    expected, found = monai_levels(theirs, volume), ours(volume)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)

    # Scaled so that the parameters' gradients are of order 1, where 1e-4 is a strict bound.
    upstream = [torch.randn_like(level) / level.numel() ** 0.5 for level in expected]
    torch.autograd.backward(expected, upstream)
    expected_input, volume.grad = volume.grad, None
    torch.autograd.backward(found, upstream)
    torch.testing.assert_close(volume.grad, expected_input, atol=1e-4 * expected_input.abs().max(), rtol=0)
    torch.testing.assert_close(
        {name: weight.grad for name, weight in ours.named_parameters()},
        swin_encoder_weights({name: weight.grad for name, weight in theirs.named_parameters()}),
        atol=1e-4,
        rtol=0,
    )
