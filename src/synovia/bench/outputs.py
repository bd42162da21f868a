"""Give our networks MONAI's weights, and check that the outputs are then the same."""

from collections.abc import Iterator, Mapping

import torch
from torch import Tensor, nn

from synovia.bench.plan import SIZES, Plan
from synovia.report.benchmarks.results import Row
from synovia.segmentation.networks import build_network

Weights = Mapping[str, Tensor]

# MONAI's position bias is right only while rows and columns both fill a window, in all four stages.
SIZE = SIZES["medium"]

MERGING_WEIGHTS = {"0.weight": "norm.weight", "0.bias": "norm.bias", "1.weight": "reduction.weight"}
BLOCK_LAYERS = {
    "attend.0": "norm1",
    "attend.1.qkv": "attn.qkv",
    "attend.1.project": "attn.proj",
    "mlp.0": "norm2",
    "mlp.1": "mlp.linear1",
    "mlp.3": "mlp.linear2",
}


def compare_outputs(plan: Plan) -> Iterator[Row]:
    """The largest difference between the logits, in float32, for each network that is its peer's twin."""
    for name, copy_weights in {"swin_unetr": copy_swin_unetr, "swindaf3d": copy_swindaf3d}.items():
        if (peer := f"monai_{name}") not in plan.networks("outputs"):
            continue
        from synovia.bench.peers import BUILDERS

        ours, theirs = build_network(name, SIZE), BUILDERS[peer]()
        unsettle(theirs)
        copy_weights(theirs, ours)
        volume = torch.randn(1, 1, *SIZE, device=plan.device)
        # By default a GPU's float32 convolutions round their inputs to 10 bits.
        with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            found, expected = (network.to(plan.device).eval()(volume) for network in (ours, theirs))
        yield {
            "network": name,
            "peer": peer,
            "size": list(SIZE),
            "difference": (found - expected).abs().max().item(),
            "largest_logit": expected.abs().max().item(),
        }


@torch.no_grad()
def unsettle(network: nn.Module) -> None:
    """Fresh norms and position biases are too near 1 and 0 to show a mix-up."""
    for name, weight in network.named_parameters():
        if "norm" in name or "table" in name or ".adn." in name:
            weight.add_(0.3 * torch.randn_like(weight))


def swin_encoder_weights(tensors: Weights) -> dict[str, Tensor]:
    """Rename and reshape the weights of MONAI's Swin encoder, or their gradients, to ours."""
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


def copy_swin_unetr(peer: nn.Module, network: nn.Module) -> None:
    tensors, encoder = peer.state_dict(), peer.get_submodule("swinViT").state_dict()
    ours = {f"encoder.{key}": value for key, value in swin_encoder_weights(encoder).items()}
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
        ours[f"{name}.convolve.2.weight"] = tensors[f"{theirs}.conv2.conv.weight"]
        if f"{theirs}.conv3.conv.weight" in tensors:
            ours[f"{name}.shortcut.0.weight"] = tensors[f"{theirs}.conv3.conv.weight"].flatten(1)
    ours["predict.weight"] = tensors["out.conv.conv.weight"].flatten(1)
    ours["predict.bias"] = tensors["out.conv.conv.bias"]
    network.load_state_dict(ours)


def copy_swindaf3d(peer: nn.Module, network: nn.Module) -> None:
    encoder, head = (network.get_submodule(name) for name in ("encoder", "head"))
    encoder.load_state_dict(swin_encoder_weights(peer.get_submodule("encoder").state_dict()))
    in_order = zip(head.state_dict().items(), peer.get_submodule("head").parameters(), strict=True)
    head.load_state_dict({name: theirs.view(ours.shape) for (name, ours), theirs in in_order})
