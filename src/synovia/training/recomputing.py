"""Trade time for memory in training, by computing each block again for the backward pass."""

from functools import partial

from torch import nn
from torch.utils.checkpoint import checkpoint


def recompute_activations(network: nn.Module) -> bool:
    """Make ``network`` keep only the inputs of its blocks, and say whether that changed anything.

    Its weights, outputs and gradients stay the same. Blocks with a batch norm are left alone, since a
    second pass would update its statistics twice.
    """
    changed = False
    for child in network.children():
        is_block = isinstance(network, nn.ModuleList) and not isinstance(child, nn.ModuleList)
        if not is_block:
            changed |= recompute_activations(child)
        elif "forward" not in vars(child) and not any(map(_keeps_statistics, child.modules())):
            child.forward = partial(checkpoint, child.forward, use_reentrant=False)
            changed = True
    return changed


def _keeps_statistics(layer: nn.Module) -> bool:
    return getattr(layer, "track_running_stats", False)
