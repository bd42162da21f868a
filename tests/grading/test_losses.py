import math

import numpy as np
import pytest
import torch
from sklearn.metrics import log_loss
from sklearn.utils.class_weight import compute_class_weight
from torch.nn import functional as F

from synovia.grading.losses import class_weights, cumulative_loss, grading_loss


def test_the_loss_matches_a_worked_example():
    # p = (0.1, 0.2, 0.3, 0.4) gives P(grade > t) = 0.9, 0.7, 0.4, and grade 2 makes the targets 1, 1, 0.
    logits = torch.tensor([[0.1, 0.2, 0.3, 0.4]]).log()
    ordinal = -(math.log(0.9) + math.log(0.7) + math.log(0.6)) / 3
    loss = grading_loss(logits, torch.tensor([2]), weights=torch.tensor([1, 1, 2.0, 1]), ordinal_weight=0.5)
    assert loss.item() == pytest.approx(-2 * math.log(0.3) + 0.5 * ordinal)


@pytest.mark.parametrize("seed", range(5))
def test_both_terms_match_other_libraries(seed):
    torch.manual_seed(seed)
    logits, grades = torch.randn(40, 4), torch.randint(4, (40,))
    weights, probabilities = class_weights(grades.numpy()), logits.double().softmax(1)
    assert weights.numpy() == pytest.approx(
        compute_class_weight("balanced", classes=np.arange(4), y=grades.numpy())
    )

    multiclass = grading_loss(logits, grades, weights=weights, ordinal_weight=0)
    assert multiclass.item() == pytest.approx(
        log_loss(grades, probabilities, sample_weight=weights[grades]), 1e-5
    )
    above = (grades[:, None] > torch.arange(3)).double()
    ordinal = F.binary_cross_entropy(1 - probabilities.cumsum(1)[:, :3], above)
    assert cumulative_loss(logits, grades).item() == pytest.approx(ordinal.item(), 1e-5)


def test_a_confident_mistake_in_half_precision_stays_finite():
    logits = torch.tensor([[200.0, 0, 0, -200]], dtype=torch.float16, requires_grad=True)
    loss = cumulative_loss(logits, torch.tensor([3]))
    loss.backward()
    assert loss.item() == pytest.approx((200 - math.log(2) + 200 + 400) / 3)
    assert logits.grad.isfinite().all()


def test_a_grade_that_is_absent_from_training_has_weight_one():
    assert class_weights([0, 0, 0, 3]).tolist() == pytest.approx([2 / 3, 1, 1, 2])
