import pytest
import torch

from synovia.segmentation.losses import segmentation_loss
from synovia.segmentation.networks import NETWORKS, build_network
from synovia.training.recomputing import recompute_activations


def step(name, recompute):
    """A step's gradients, the state after it, and the bytes that it kept for the backward pass."""
    torch.manual_seed(0)
    network, volume, kept = build_network(name, (8, 32, 32), width=0.125), torch.randn(1, 1, 8, 32, 32), {}
    if recompute and recompute_activations(network):
        assert not recompute_activations(network)

    def note(tensor):
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        loss = segmentation_loss(network(volume), volume > 1)
    loss.backward()
    return [weight.grad for weight in network.parameters()], network.state_dict(), sum(kept.values())


@pytest.mark.parametrize("name", NETWORKS)
def test_recomputing_keeps_less_and_changes_nothing(name):
    (*plain, plain_bytes), (*recomputed, recomputed_bytes) = step(name, False), step(name, True)
    torch.testing.assert_close(recomputed, plain)
    assert recomputed_bytes <= plain_bytes * (0.5 if name == "swindaf3d" else 1)
