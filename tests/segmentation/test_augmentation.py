from typing import get_args

import numpy as np
import pytest
import torch
from scipy import ndimage

from synovia.segmentation import augmentation
from synovia.segmentation.augmentation import CHANGES, augment
from synovia.segmentation.metrics import dice
from synovia.settings.segmentation import Change


def blocks(count):
    torch.manual_seed(0)
    masks = torch.zeros(count, 1, 12, 24, 40)
    masks[..., 1:5, 3:10, 5:16] = 1
    return masks


def test_the_settings_name_every_change():
    assert list(get_args(Change)) == list(CHANGES)


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_comes_by_its_chance_and_moves_image_and_mask_together(name):
    images, masks = augment(blocks(100), blocks(100), flips=[], changes=[name])
    changed = (images != blocks(100)).flatten(1).any(1)
    assert changed.float().mean() == pytest.approx(CHANGES[name][1], abs=0.15)
    assert min(map(dice, (images > 0.5).numpy(), (masks > 0.5).numpy())) > 0.8


def test_only_the_flips_that_are_asked_for():
    _, masks = augment(blocks(30), blocks(30), flips=["lateral"], changes=list(CHANGES))
    assert not masks[:, :, 9:].any()
    assert not masks[:, :, :, 17:].any()
    assert set(masks[..., 22:].flatten(1).any(1).tolist()) == {False, True}


def test_a_turn_is_rigid_in_an_oblong_frame(monkeypatch):
    monkeypatch.setattr(augmentation, "_uniform", lambda *_: torch.full((1, 1, 1, 1, 1), 10.0))
    image = blocks(1)
    expected = ndimage.rotate(image[0, 0].numpy(), 10, axes=(1, 2), reshape=False, order=1)
    assert np.allclose(augmentation._turn(image, image)[0][0, 0], expected, atol=1e-4)


def test_a_blur_is_scipys(monkeypatch):
    monkeypatch.setattr(augmentation, "_uniform", lambda *_: torch.full((1, 1, 1, 1, 1), 0.8))
    image = torch.rand(1, 1, 10, 12, 14, generator=torch.Generator().manual_seed(0))
    expected, inner = ndimage.gaussian_filter(image[0, 0].numpy(), 0.8), (slice(3, -3),) * 3
    assert np.allclose(augmentation._blur(image, image)[0][0, 0][inner], expected[inner], atol=1e-4)
