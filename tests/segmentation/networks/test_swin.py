import pytest
import torch
from monai.networks.nets.swin_unetr import SwinTransformer, SwinUNETR

from synovia.segmentation.networks import build_network
from synovia.segmentation.networks.swin import SwinEncoder

MERGING_WEIGHTS = {"0.weight": "norm.weight", "0.bias": "norm.bias", "1.weight": "reduction.weight"}
BLOCK_LAYERS = {
    "attend.0": "norm1",
    "attend.1.qkv": "attn.qkv",
    "attend.1.project": "attn.proj",
    "mlp.0": "norm2",
    "mlp.1": "mlp.linear1",
    "mlp.3": "mlp.linear2",
}


def from_monai(tensors):
    """Rename and reshape MONAI's weights, or their gradients, to ours."""
    ours = {
        "embeddings.0.weight": tensors["patch_embed.proj.weight"].flatten(1),
        "embeddings.0.bias": tensors["patch_embed.proj.bias"],
    }
    for stage in range(1, 4):
        for name, theirs in MERGING_WEIGHTS.items():
            ours[f"embeddings.{stage}.{name}"] = tensors[f"layers{stage}.0.downsample.{theirs}"]
    for stage in range(4):
        for block in range(2):
            target, source = f"stages.{stage}.{block}", f"layers{stage + 1}.0.blocks.{block}"
            ours[f"{target}.attend.1.bias_table"] = tensors[f"{source}.attn.relative_position_bias_table"].T
            for name, theirs in BLOCK_LAYERS.items():
                for kind in ("weight", "bias"):
                    ours[f"{target}.{name}.{kind}"] = tensors[f"{source}.{theirs}.{kind}"]
    return ours


@torch.no_grad()
def unsettle(network):
    """Fresh norms and position biases are too near 1 and 0 to show a mix-up."""
    for name, weight in network.named_parameters():
        if "norm" in name or "table" in name:
            weight += 0.3 * torch.randn_like(weight)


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
    ours.load_state_dict(from_monai(theirs.state_dict()))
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
        from_monai({name: weight.grad for name, weight in theirs.named_parameters()}),
        atol=1e-4,
        rtol=0,
    )


def swin_unetr_from_monai(tensors):
    """Rename and reshape the weights of MONAI's whole Swin UNETR to ours."""
    encoder = {key.removeprefix("swinViT."): value for key, value in tensors.items()}
    ours = {f"encoder.{key}": value for key, value in from_monai(encoder).items()}
    for name, theirs in MERGING_WEIGHTS.items():
        ours[f"last_merging.{name}"] = encoder[f"layers4.0.downsample.{theirs}"]
    blocks = {
        f"skips.{at}": f"encoder{theirs}.layer" for at, theirs in {0: 1, 1: 2, 2: 3, 3: 4, 5: 10}.items()
    }
    for level in range(5):
        blocks[f"decoder.{level}.convolve"] = f"decoder{5 - level}.conv_block"
        enlarge = tensors[f"decoder{5 - level}.transp_conv.conv.weight"]
        ours[f"decoder.{level}.enlarge.weight"] = enlarge.movedim(1, -1).flatten(1).T
    for name, theirs in blocks.items():
        ours[f"{name}.convolve.0.weight"] = tensors[f"{theirs}.conv1.conv.weight"]
        ours[f"{name}.convolve.3.weight"] = tensors[f"{theirs}.conv2.conv.weight"]
        if f"{theirs}.conv3.conv.weight" in tensors:
            ours[f"{name}.shortcut.0.weight"] = tensors[f"{theirs}.conv3.conv.weight"].flatten(1)
    ours["predict.weight"] = tensors["out.conv.conv.weight"].flatten(1)
    ours["predict.bias"] = tensors["out.conv.conv.bias"]
    return ours


@torch.no_grad()
def test_swin_unetr_matches_monai():
    torch.manual_seed(0)
    theirs = SwinUNETR(1, 1, feature_size=12, window_size=3, downsample="mergingv2").eval()
    unsettle(theirs)
    ours = build_network("swin_unetr", feature_size=12, window=3).eval()
    ours.load_state_dict(swin_unetr_from_monai(theirs.state_dict()))
    volume = torch.randn(1, 1, 32, 64, 64)
    torch.testing.assert_close(ours(volume), theirs(volume), atol=2e-4, rtol=0)
