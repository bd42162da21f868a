import torch

from synovia.segmentation.metrics import dice
from synovia.segmentation.task import _dice_on_device


def test_the_curves_dice_is_the_reported_one():
    torch.manual_seed(0)
    logits, target = torch.randn(3, 1, 4, 5, 6), torch.rand(3, 1, 4, 5, 6).round()
    logits[2], target[2] = -1, 0
    expected = [dice(mask.numpy() > 0, guess.numpy() > 0) for mask, guess in zip(target, logits, strict=True)]
    torch.testing.assert_close(_dice_on_device(logits, target)[:, 0], torch.tensor(expected))
