"""Build a network as a study's settings describe it."""

from inspect import signature

from torch import nn

from synovia.segmentation.networks import NETWORKS, build_network
from synovia.segmentation.patches import Windowed
from synovia.settings import Segmentation
from synovia.variants import Variant


def build_study_network(model: str, settings: Segmentation) -> nn.Module:
    """Hand the network each setting that its constructor names, such as ``width`` or ``window``."""
    variant = Variant.parse(model)
    name = variant.architecture
    options = set(signature(NETWORKS[name]).parameters) if name in NETWORKS else set()
    settings = settings.model_copy(update=variant.changes | {"size": settings.patch or settings.size})
    network = build_network(name, **settings.model_dump(include=options | {"size"}))
    return Windowed(network, settings.patch) if settings.patch else network
