"""Build a network as a study's settings describe it."""

from inspect import signature

from torch import nn

from synovia.segmentation.networks import NETWORKS, build_network
from synovia.settings import Segmentation


def build_study_network(name: str, settings: Segmentation) -> nn.Module:
    """Hand the network each setting that its constructor names, such as ``width`` or ``window``."""
    options = set(signature(NETWORKS[name]).parameters) if name in NETWORKS else set()
    return build_network(name, **settings.model_dump(include=options | {"size"}))
