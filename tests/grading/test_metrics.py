import math

import numpy as np
import pytest
from sklearn import metrics

from synovia.grading.metrics import confusion, grade_scores, macro_auc, prediction_table, quadratic_kappa


def test_scores_match_a_worked_example():
    # Squared gaps 0, 1, 0, 4, 0, 4 average 3/2. By chance: 10/3 + 7/2 - 2 * (4/3) * (3/2) = 17/6.
    cases = prediction_table(np.eye(4)[[0, 1, 1, 3, 3, 1]]).assign(grade=[0, 0, 1, 1, 3, 3])
    scores = grade_scores(cases)
    assert scores["kappa_quadratic"] == pytest.approx(1 - (3 / 2) / (17 / 6))
    assert (scores["accuracy"], scores["mae"], scores["within_one"]) == pytest.approx((3 / 6, 5 / 6, 4 / 6))
    assert scores["macro_f1"] == pytest.approx((2 / 3 + 2 / 5 + 1 / 2) / 3)


@pytest.mark.parametrize("seed", range(10))
def test_scores_match_scikit_learn(seed):
    random = np.random.default_rng(seed)
    truth, probabilities = random.permutation(np.arange(30) % 4), random.dirichlet(np.ones(4), 30)
    predicted, labels = probabilities.argmax(1), [0, 1, 2, 3]
    assert (confusion(truth, predicted) == metrics.confusion_matrix(truth, predicted, labels=labels)).all()
    expected = metrics.cohen_kappa_score(truth, predicted, labels=labels, weights="quadratic")
    assert quadratic_kappa(truth, predicted) == pytest.approx(expected)
    expected = metrics.roc_auc_score(truth, probabilities, multi_class="ovr")
    assert macro_auc(truth, probabilities) == pytest.approx(expected)


def test_a_single_grade_leaves_kappa_and_auc_undefined():
    assert math.isnan(quadratic_kappa([2, 2], [2, 2]))
    assert math.isnan(macro_auc([2, 2], np.eye(4)[[2, 1]]))
