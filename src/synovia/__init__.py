"""Rerun two synovitis ultrasound papers on phantoms or on your own scans."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from synovia.data.images import read_image
    from synovia.data.volumes import read_volume
    from synovia.errors import InputError
    from synovia.runs import Run
    from synovia.segmentation.networks import build_network

__version__ = "0.1.0"
__all__ = ["InputError", "Run", "build_network", "read_image", "read_volume"]

# Linux then gives torch its large tensors in huge pages, five times faster than in ordinary ones.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

# Imported on first use, so that the command line and the book's chapters do not wait for torch.
_HOMES = {
    "InputError": "errors",
    "Run": "runs",
    "build_network": "segmentation.networks",
    "read_image": "data.images",
    "read_volume": "data.volumes",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'synovia' has no attribute {name!r}")
    return getattr(import_module(f"synovia.{_HOMES[name]}"), name)
