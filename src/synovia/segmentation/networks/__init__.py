"""The segmentation networks, by name. Adding one takes a file and a line in ``NETWORKS``.

A network maps volumes (B, 1, D, H, W) to logits of the same shape. In training mode it returns a
tuple: those logits, then any others that the loss supervises. Its constructor's keywords are its
options, and a network whose weights depend on the volume's size also takes ``size``.
"""

import math
from collections.abc import Sequence
from inspect import signature
from numbers import Integral, Real
from typing import Any

import torch
from torch import Tensor, nn

from synovia.errors import InputError, suggest
from synovia.segmentation.networks.compact_unet import CompactUNet
from synovia.segmentation.networks.daf3d import DAF3D
from synovia.segmentation.networks.swin_unetr import SwinUNETR
from synovia.segmentation.networks.swindaf3d import SwinDAF3D
from synovia.segmentation.networks.swindaf3d_fast import FastSwinDAF3D
from synovia.segmentation.networks.transunet import TransUNet
from synovia.segmentation.networks.unet3d import UNet3D
from synovia.segmentation.networks.unetr_pp import UNETRPlusPlus

PAPER_SIZE = (64, 256, 256)

NETWORKS: dict[str, type[nn.Module]] = {
    "unet3d": UNet3D,
    "daf3d": DAF3D,
    "swin_unetr": SwinUNETR,
    "unetr_pp": UNETRPlusPlus,
    "transunet": TransUNet,
    "swindaf3d": SwinDAF3D,
    "swindaf3d_fast": FastSwinDAF3D,
    "compact_unet": CompactUNet,
}


def build_network(name: str, size: Sequence[int] = PAPER_SIZE, **options: Any) -> nn.Module:
    """Build a network with fresh weights, for volumes of ``size`` (frames, rows, columns).

    Every network takes ``width``, which scales its channels (1.0 is the paper's network).
    ``swindaf3d`` and ``swin_unetr`` also take ``feature_size`` (48, before scaling) and ``window`` (7).
    ``compact_unet`` takes ``levels`` (4).
    ``unetr_pp`` and ``transunet`` learn weights for each place in a volume of ``size``, which they
    stretch to fit a volume of another size; the others ignore ``size``.
    """
    if name not in NETWORKS:
        raise InputError(f"There is no network called {name!r}. {suggest(name, NETWORKS)}")
    if len(size) != 3 or not all(_is_positive(side, Integral) for side in size):
        raise InputError(
            f"size is {size!r}, but must be three positive whole numbers: frames, rows, columns."
        )
    parameters = signature(NETWORKS[name]).parameters
    defaults = {key: parameter.default for key, parameter in parameters.items() if key != "size"}
    for key, value in options.items():
        if key not in defaults:
            raise InputError(f"The network {name!r} has no option {key!r}. {suggest(key, defaults)}")
        kind, wanted = (Integral, "whole number") if isinstance(defaults[key], int) else (Real, "number")
        if not _is_positive(value, kind):
            raise InputError(f"{key} is {value!r}, but must be a positive {wanted}, such as {defaults[key]}.")
    if "size" in parameters:
        options["size"] = tuple(size)
    network = NETWORKS[name](**options)
    network.register_state_dict_post_hook(_pack_weights)
    return network.to(memory_format=torch.channels_last_3d)


def _is_positive(value: float, kind: type) -> bool:
    return isinstance(value, kind) and 0 < value < math.inf


def _pack_weights(_network: nn.Module, state: dict[str, Tensor], prefix: str, _metadata: object) -> None:
    """Hand out the weights in the default memory layout, the only one that safetensors saves."""
    state.update({key: weight.contiguous() for key, weight in state.items() if key.startswith(prefix)})
