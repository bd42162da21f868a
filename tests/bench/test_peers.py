import pytest
import torch

from synovia.bench.outputs import copy_swin_unetr, copy_swindaf3d, unsettle
from synovia.bench.peers import PaddedSwinUNETR, StockSwinDAF3D, peer_loss
from synovia.segmentation.losses import segmentation_loss
from synovia.segmentation.networks import build_network


def twins(name, peer, copy_weights):
    torch.manual_seed(0)
    theirs, ours = peer(feature_size=12, window=3), build_network(name, feature_size=12, window=3)
    unsettle(theirs)
    copy_weights(theirs, ours)
    return ours, theirs


@torch.no_grad()
def test_swin_unetr_matches_monais():
    ours, theirs = twins("swin_unetr", PaddedSwinUNETR, copy_swin_unetr)
    volume = torch.randn(1, 1, 32, 64, 64)
    torch.testing.assert_close(ours.eval()(volume), theirs.eval()(volume), atol=1e-4, rtol=0)


@torch.no_grad()
def test_monais_swin_unetr_is_padded_for_odd_sides():
    volume = torch.randn(1, 1, 5, 31, 33)
    assert PaddedSwinUNETR(feature_size=12, window=3).eval()(volume).shape == volume.shape


@torch.no_grad()
def test_swindaf3d_matches_the_one_from_monais_parts_in_all_nine_outputs_and_the_loss():
    ours, theirs = twins("swindaf3d", StockSwinDAF3D, copy_swindaf3d)
    volume = torch.randn(1, 1, 16, 48, 48)
    found, expected, target = ours(volume), theirs(volume), (volume > 1).float()
    torch.testing.assert_close([*found[1:], found[0]], expected, atol=1e-4, rtol=0)
    assert segmentation_loss(found, target).item() == pytest.approx(peer_loss(expected, target).item(), 1e-4)
