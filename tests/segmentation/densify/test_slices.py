import numpy as np
import pytest
import torch

from synovia.segmentation.densify.slices import train_slice_model
from synovia.segmentation.densify.unetpp import UNetPlusPlus
from synovia.segmentation.metrics import dice
from synovia.settings import Slices


@pytest.mark.parametrize("size", [(4, 4), (37, 50)])
def test_any_size_comes_back_and_every_weight_gets_a_gradient(size):
    network = UNetPlusPlus(0.1)
    logits = network(torch.randn(1, 1, *size))
    logits.square().mean().backward()
    assert logits.shape == (1, 1, *size)
    assert [name for name, weight in network.named_parameters() if weight.grad is None] == []


def test_the_parameters_are_those_of_fifteen_densely_joined_nodes():
    # Nodes' (inputs, outputs) for 2, 4, 8, 16 and 32 channels, level by level.
    nodes = [(1, 2), (6, 2), (8, 2), (10, 2), (12, 2), (2, 4), (12, 4), (16, 4), (20, 4)]
    nodes += [(4, 8), (24, 8), (32, 8), (8, 16), (48, 16), (16, 32)]
    expected = sum(9 * (inputs + outputs) * outputs + 4 * outputs for inputs, outputs in nodes) + 3
    assert sum(weight.numel() for weight in UNetPlusPlus(1 / 16).parameters()) == expected


def test_it_learns_dark_discs_and_answers_at_the_pictures_own_size():
    rng = np.random.default_rng(0)
    rows, columns = np.ogrid[:40, :56]
    masks = [np.hypot(rows - y, columns - x) < 11 for y, x in rng.uniform((10, 10), (30, 46), (20, 2))]
    frames = [(rng.normal(100 - 60 * mask, 10), mask) for mask in masks]
    slices = Slices(size=(32, 32), width=0.25, epochs=15)
    model = train_slice_model(frames[:16], frames[16:18], slices, seed=0, report=lambda share: None)
    assert all(dice(mask, model.logits(picture) > 0) > 0.8 for picture, mask in frames[18:])
