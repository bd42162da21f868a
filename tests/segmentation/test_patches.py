import numpy as np
import torch
from torch import nn

from synovia.segmentation.patches import Windowed, cut, draw_start, voxels_in_windows


def test_a_cut_is_a_slice_of_the_padded_scan():
    voxels = torch.arange(1.0, 121).view(4, 5, 6)
    assert np.array_equal(cut(voxels, (-2, 1, 3), (8, 2, 5)), np.pad(voxels, 5)[3:11, 6:8, 8:13])


def test_a_third_of_patches_seek_a_small_outline_out_and_the_rest_roam():
    torch.manual_seed(0)
    mask = np.zeros((60, 50, 6), bool)
    mask[57, 20, 3] = True
    starts = np.array([draw_start(mask, (8, 8, 8)) for _ in range(400)])
    found = [cut(torch.from_numpy(mask), start, (8, 8, 8)).any() for start in starts.tolist()]
    assert 0.28 < np.mean(found) < 0.45
    assert (starts.min(0).tolist(), starts.max(0).tolist()) == ([-2, -2, -4], [54, 44, 2])


def test_windows_cover_any_scan_and_put_each_voxel_back_in_its_place():
    random, network, seen = np.random.default_rng(0), nn.Identity(), []
    network.register_forward_hook(lambda _, __, window: seen.append(window[0].numel()))
    for _ in range(30):
        shape, patch = random.integers(1, 40, 3).tolist(), random.integers(4, 20, 3).tolist()
        volume = torch.from_numpy(random.normal(size=(2, 1, *shape))).float()
        seen.clear()
        torch.testing.assert_close(Windowed(network, patch).eval()(volume), volume)
        assert sum(seen) == voxels_in_windows(shape, patch)


def test_a_fault_at_a_windows_edge_is_outweighed_by_its_neighbour():
    blur = nn.AvgPool3d((3, 1, 1), stride=1, padding=(1, 0, 0))  # a third too low at each window's ends
    logits = Windowed(blur, (32, 4, 4)).eval()(torch.ones(1, 1, 100, 4, 4))
    assert logits[:, :, 1:-1].min() > 0.98
