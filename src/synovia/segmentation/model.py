"""Build a network as a study's settings describe it."""

from inspect import signature

from torch import nn

from synovia.segmentation.networks import NETWORKS, build_network
from synovia.settings import Segmentation
from synovia.variants import Variant


def build_study_network(model: str, settings: Segmentation) -> nn.Module:
    """Hand the network each setting that its constructor names, such as ``width`` or ``window``."""
    variant = Variant.parse(model)
    name = variant.architecture
    options = set(signature(NETWORKS[name]).parameters) if name in NETWORKS else set()
    return build_network(
        name, **settings.model_copy(update=variant.changes).model_dump(include=options | {"size"})
    )
