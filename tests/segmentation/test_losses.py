import math

import pytest
import torch
from monai.losses import DiceCELoss, DiceLoss

from synovia.segmentation.losses import dice_loss, segmentation_loss


def cases(*rows):
    return torch.tensor(rows, dtype=torch.float32)[:, None, None, None]


def random_batch(seed):
    torch.manual_seed(seed)
    shape = (1 + seed % 3, 1, 5, 6, 7)
    return 3 * torch.randn(shape), (torch.rand(shape) < 0.3).float()


def test_dice_loss_is_the_mean_of_each_cases_equation_7():
    # P = 1/2 in four voxels, so sum(P²) = 1. One voxel marked: 1 − 1/2. Three: 1 − 3/4.
    target = cases([1, 0, 0, 0], [1, 1, 1, 0])
    assert dice_loss(torch.zeros_like(target), target).item() == pytest.approx((1 / 2 + 1 / 4) / 2, abs=1e-5)


@pytest.mark.parametrize("wrap", [lambda logits: logits, lambda logits: (logits,)])
def test_one_output_gives_equation_9(wrap):
    target = cases([1, 0, 0, 0])
    loss = segmentation_loss(wrap(torch.zeros_like(target)), target)
    assert loss.item() == pytest.approx(1 / 2 + math.log(2), abs=1e-5)


@pytest.mark.parametrize(("position", "weight"), list(enumerate([1, 0.4, 0.5, 0.7, 0.8, 0.4, 0.5, 0.7, 0.8])))
def test_nine_outputs_are_weighted_as_in_equation_11(position, weight):
    # Eight outputs are perfect and cost nothing; the ninth costs 1/2 + log 2, as above.
    target = cases([1, 0, 0, 0])
    outputs = [100 * (2 * target - 1)] * 9
    outputs[position] = torch.zeros_like(target)
    loss = segmentation_loss(tuple(outputs), target)
    assert loss.item() == pytest.approx(weight * (1 / 2 + math.log(2)), abs=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_losses_and_gradients_match_monai(seed):
    logits, target = random_batch(seed)
    logits.requires_grad_()
    torch.testing.assert_close(
        dice_loss(logits, target), DiceLoss(sigmoid=True, squared_pred=True)(logits, target)
    )
    ours, theirs = (
        segmentation_loss(logits, target),
        DiceCELoss(sigmoid=True, squared_pred=True)(logits, target),
    )
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(torch.autograd.grad(ours, logits), torch.autograd.grad(theirs, logits))


def test_a_rightly_empty_prediction_costs_nothing():
    target = cases([0, 0, 0, 0])
    assert segmentation_loss(target - 200, target).item() == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_logits_are_summed_in_float32(dtype):
    target = torch.ones(1, 1, 64, 64, 64)  # Sums over this many voxels overflow float16.
    with torch.autocast("cpu", dtype):
        loss = segmentation_loss(torch.zeros_like(target, dtype=dtype), target)
    assert loss.dtype == torch.float32
    assert loss.item() == pytest.approx(1 - 1 / 1.25 + math.log(2), abs=1e-5)


def test_mismatched_outputs_are_refused():
    logits, target = random_batch(1)
    with pytest.raises(ValueError, match="1 or 9 outputs, not 5"):
        segmentation_loss((logits,) * 5, target)
    with pytest.raises(ValueError, match="shape"):
        dice_loss(logits, target[:1])
