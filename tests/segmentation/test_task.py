import torch
import torchio as tio

from synovia.segmentation.metrics import dice
from synovia.segmentation.task import _dice_on_device, augmentation


def test_augmentation_moves_image_and_mask_together_and_only_flips_what_is_asked():
    torch.manual_seed(0)
    mask = torch.zeros(1, 8, 40, 40)
    mask[:, 1:4, 4:14, 4:16] = 1
    sides = set()
    for _ in range(20):
        case = augmentation(["lateral"])(
            tio.Subject(image=tio.ScalarImage(tensor=mask), mask=tio.LabelMap(tensor=mask))
        )
        moved = case["mask"].data[0] > 0
        assert dice(moved.numpy(), (case["image"].data[0] > 0.5).numpy()) > 0.7
        assert not moved[4:].any()
        assert not moved[:, 20:].any()
        sides.add(bool(moved[:, :, 20:].any()))
    assert sides == {False, True}


def test_the_curves_dice_is_the_reported_one():
    torch.manual_seed(0)
    logits, target = torch.randn(3, 1, 4, 5, 6), torch.rand(3, 1, 4, 5, 6).round()
    logits[2], target[2] = -1, 0
    expected = [dice(mask.numpy() > 0, guess.numpy() > 0) for mask, guess in zip(target, logits, strict=True)]
    torch.testing.assert_close(_dice_on_device(logits, target)[:, 0], torch.tensor(expected))
