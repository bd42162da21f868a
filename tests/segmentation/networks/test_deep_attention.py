import torch
from torch.nn import functional as F

from synovia.segmentation.networks.deep_attention import DeepAttentionHead


def resize(x, size):
    return F.interpolate(x, size, mode="trilinear")


def convolve(layer, x):
    return F.conv3d(x, layer.weight[..., None, None, None], layer.bias)


def merge(layer, *maps):
    return layer.layers(convolve(layer.mix, torch.cat(maps, dim=1)))


def as_in_the_paper(head, levels, size):
    """The head with no savings: upsample the SLFs first, and concatenate wherever the paper does."""
    slfs, above = [], None
    for level in (3, 2, 1, 0):
        lateral = convolve(head.laterals[level], levels[level])
        above = lateral if above is None else lateral + resize(above, lateral.shape[2:])
        slfs.insert(0, resize(merge(head.to_slf[level], above), levels[0].shape[2:]))
    mlf = merge(head.to_mlf, *slfs)
    attentive = [
        merge(module.refine, slf, merge(module.score, slf, mlf).sigmoid() * mlf)
        for module, slf in zip(head.attention, slfs, strict=True)
    ]
    merged = merge(head.merge_levels, *attentive)
    pooled = merge(head.merge_rates, *(branch(merged) for branch in head.aspp))
    layers, maps = [head.predict, *head.predict_sides], [pooled, *slfs, *attentive]
    return [resize(convolve(layer, x), size) for layer, x in zip(layers, maps, strict=True)]


def test_the_savings_leave_all_nine_outputs_unchanged():
    torch.manual_seed(0)
    channels, size = [3, 4, 5, 6], (16, 32, 48)
    head = DeepAttentionHead(channels, width=0.125).double()
    levels = [
        torch.randn(2, count, *(side // 2 ** (level + 1) for side in size), dtype=torch.float64)
        for level, count in enumerate(channels)
    ]
    torch.testing.assert_close(head(levels, size), as_in_the_paper(head, levels, size))
