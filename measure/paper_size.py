"""One training step and one prediction of a network at the paper's width and size, with the peak memory.

Usage: python measure/paper_size.py NETWORK
"""

import resource
import sys

import torch

from synovia import build_network
from synovia.segmentation.losses import segmentation_loss

SHAPE = (1, 1, 64, 256, 256)

torch.manual_seed(0)
network, volume = build_network(sys.argv[1]), torch.randn(SHAPE)
with torch.no_grad():
    logits = network.eval()(volume)
assert logits.shape == SHAPE and logits.isfinite().all()
print(sys.argv[1], "predicts", flush=True)

optimiser = torch.optim.Adam(network.parameters(), lr=1e-4, fused=True)
loss = segmentation_loss(network.train()(volume), (volume > 2).float())
loss.backward()
optimiser.step()
assert all(weight.grad is not None and weight.isfinite().all() for weight in network.parameters())
gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
print(f"{sys.argv[1]} trains: loss {loss.item():.3f}, peak memory {gigabytes:.1f} GB")
