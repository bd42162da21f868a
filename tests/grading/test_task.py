import numpy as np
import pytest

from synovia.grading.task import epoch_kappa


def test_a_fold_with_one_grade_has_no_score_whatever_is_predicted():
    assert np.isnan(epoch_kappa(np.array([[2, 2], [2, 2]])))
    assert np.isnan(epoch_kappa(np.array([[2, 0], [2, 3]])))
    assert epoch_kappa(np.array([[0, 0], [1, 1], [2, 3], [3, 3]])) == pytest.approx(1 - (1 / 4) / 3)
