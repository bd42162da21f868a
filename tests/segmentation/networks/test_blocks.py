import pytest
import torch
from torch.nn import functional as F

from synovia.segmentation.networks.blocks import Enlarge, PlaceWeights, stack_patches
from synovia.segmentation.networks.transunet import GlobalAttention
from synovia.segmentation.networks.unetr_pp import PairedAttention


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_enlarging_is_a_cropped_transposed_convolution():
    enlarge, x = Enlarge(5, 3, (2, 4, 4)), torch.randn(2, 5, 3, 2, 4)
    kernel = enlarge.weight.T.unflatten(1, (2, 4, 4, 3)).movedim(-1, 1)
    expected = F.conv_transpose3d(x, kernel, stride=(2, 4, 4))[..., :5, :7, :13]
    torch.testing.assert_close(enlarge(x, (5, 7, 13)), expected)


def test_stacked_patches_make_a_strided_convolution_of_a_product():
    x, kernel = torch.randn(2, 3, 5, 8, 9), torch.randn(4, 3, 2, 4, 4)
    expected = F.conv3d(F.pad(x, (0, 3, 0, 0, 0, 1)), kernel, stride=(2, 4, 4))
    found = stack_patches(x.movedim(1, -1), (2, 4, 4)) @ kernel.movedim(1, -1).flatten(1).T
    torch.testing.assert_close(found.movedim(-1, 1), expected, atol=1e-4, rtol=0)


def test_place_weights_stretch_to_another_grid():
    places = PlaceWeights((1, 1, 2), channels=1, std=1)
    places.weight.data = torch.tensor([0.0, 4.0]).view(1, 1, 1, 1, 2)
    assert places((1, 1, 2)).flatten().tolist() == [0, 4]
    assert places((1, 1, 4)).flatten().tolist() == [0, 1, 3, 4]


def test_global_attention_matches_pytorchs():
    ours, theirs = GlobalAttention(128), torch.nn.MultiheadAttention(128, 2, batch_first=True)
    theirs.in_proj_weight, theirs.in_proj_bias = ours.qkv.weight, ours.qkv.bias
    theirs.out_proj = ours.project
    x = torch.randn(2, 2, 3, 4, 128)
    torch.testing.assert_close(ours(x).flatten(1, 3), theirs(*[x.flatten(1, 3)] * 3)[0])


def test_paired_attention_follows_equations_3_and_4_head_by_head():
    attention, x = PairedAttention((2, 3, 4), channels=8, heads=2, projection=5), torch.randn(1, 2, 3, 4, 8)
    attention.temperature.data = torch.tensor([2.0, 3.0]).view(2, 1, 1)
    parts = attention.qkvv(x.view(24, 8)).split(4, dim=1)
    projection = attention.summarise.weight.reshape(5, 24) / 24**0.5
    spatial, channel = [], []
    for head, temperature in enumerate([2, 3]):
        query, key, spatial_value, channel_value = parts[head::2]
        spatial.append((query @ (projection @ key).T / 4**0.5).softmax(1) @ projection @ spatial_value)
        cosines = torch.cosine_similarity(key[:, :, None], query[:, None], dim=0)
        channel.append(channel_value @ (temperature * cosines).softmax(0))
    torch.testing.assert_close(attention(x).view(24, 8), attention.project(torch.cat(spatial + channel, 1)))
