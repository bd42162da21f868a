import pandas as pd
import pytest
import torch
from torch.nn import functional as F

from synovia.grading.outlines import MEASURES, Outliner, fit_logistic, measure, sketch, with_one


def make_views(count):
    """Dark boxes in 32 × 32 pictures, and 4 × 4 cells that tell roughly how much of a box they hold."""
    torch.manual_seed(0)
    masks = torch.zeros(count, 32, 32, dtype=torch.bool)
    for mask, (top, left, height, width) in zip(masks, torch.randint(4, 15, (count, 4)), strict=True):
        mask[top : top + height, left : left + width] = True
    grey = (150 - 60 * masks + torch.randint(80, masks.shape)).byte()[:, None].expand(-1, 3, -1, -1)
    cells = F.avg_pool2d(masks.float(), 8)[:, None, :, :, None] + 0.3 * torch.randn(count, 2, 4, 4, 8)
    return cells, sketch(grey, grey, (4, 4)), masks


def dice(outlines, masks):
    return 2 * ((outlines > 0.5) & masks).sum() / ((outlines > 0.5).sum() + masks.sum())


def test_measures_match_a_worked_example():
    outlines = torch.zeros(2, 8, 8)
    outlines[:, 2:4, :4] = 1
    grey = torch.full((2, 3, 8, 8), 255, dtype=torch.uint8)
    grey[..., :4] = 0
    doppler = grey.clone()
    doppler[:, 0, 2, :2] = doppler[:, 0, 7, :4] = 200  # two points inside, and a vein outside
    inside, without = measure(outlines, sketch(grey, doppler, (1, 1)), torch.tensor([True, False]))
    assert inside.tolist() == pytest.approx([(8 / 64) ** 0.5, 2 / 8, 4 / 8, -0.5, 2 / 8, 0.5], rel=0.02)
    assert without.isnan().tolist() == ["doppler" in name for name in MEASURES]


def test_views_without_a_mask_and_new_views_are_outlined():
    cells, sketches, masks = make_views(40)
    outliner, known = Outliner(8), dict(enumerate(masks[:20]))
    outlines = outliner.fit(cells.__getitem__, sketches[:30], known, pd.Series(range(30)) // 2)
    assert dice(outlines[20:], masks[20:30]) > 0.8
    assert dice(outliner(cells[30:], sketches[30:]), masks[30:]) > 0.8


def test_a_training_views_outline_is_not_learnt_by_heart():
    """Cells that only tell patients apart are enough to recall their masks, but not to predict them."""
    _, sketches, masks = make_views(10)
    cells, masks = torch.randn(10, 2, 4, 4, 128).repeat(2, 1, 1, 1, 1), masks.repeat(2, 1, 1)
    outliner, blank = Outliner(128), torch.zeros_like(sketches).repeat(2, 1, 1, 1)
    outlines = outliner.fit(cells.__getitem__, blank, dict(enumerate(masks)), pd.Series([*range(10)] * 2))
    assert dice(outlines, masks) < 0.3


def test_empty_masks_and_constant_cells_give_empty_outlines():
    cells, sketches, masks = make_views(10)
    empty = dict(enumerate(torch.zeros_like(masks)))
    assert (
        Outliner(8).fit(torch.ones_like(cells).__getitem__, sketches, empty, pd.Series(range(10))).max()
        < 0.01
    )


def test_a_grade_that_was_never_seen_keeps_its_place():
    grades = torch.tensor([0, 3] * 20)
    features = torch.stack([100 + grades / 100, torch.zeros(40)], dim=1)
    logits = with_one(features) @ fit_logistic(features, grades, torch.ones(4))
    assert torch.equal(logits.argmax(dim=1), grades)
