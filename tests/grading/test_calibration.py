import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from synovia.grading.calibration import (
    calibrate,
    conformal_limit,
    fewest_patients,
    fit_scaling,
    grade_ranges,
    patient_shares,
)


def test_with_one_view_each_the_limit_is_the_textbooks():
    # Split conformal prediction takes the ceil(0.9 × 20) = 18th of 19 scores.
    assert conformal_limit(np.arange(19.0, 0, -1), np.ones(19), 0.9) == 18


@pytest.mark.parametrize(("coverage", "fewest"), [(0.8, 4), (0.9, 9), (0.95, 19)])
def test_many_views_do_not_make_up_for_too_few_patients(coverage, fewest):
    def limit(patients):
        return conformal_limit(
            np.zeros(30 * patients), patient_shares(np.repeat(range(patients), 30)), coverage
        )

    assert (limit(fewest - 1), limit(fewest), fewest_patients(coverage)) == (np.inf, 0, fewest)


def test_a_planted_temperature_and_biases_are_found():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 1.5, (3000, 4))
    grades = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    planted = np.array([1, 0, -0.25, -0.75])
    temperature, biases = fit_scaling(softmax(3 * (logits - planted), axis=1), grades, np.ones(3000))
    assert temperature == pytest.approx(3, rel=0.07)
    assert biases == pytest.approx(planted, abs=0.15)


def test_probabilities_that_are_right_stay_so_though_one_grade_is_rare():
    rng = np.random.default_rng(0)
    logits = rng.normal([2, 1, 0, -1.5], 1.5, (3000, 4))
    grades, right = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1), softmax(logits, axis=1)
    calibrated = calibrate(right[None], *fit_scaling(right, grades, np.ones(3000)))
    assert calibrated == pytest.approx(right, abs=0.06)


def test_two_right_answers_do_not_teach_certainty():
    probabilities = np.tile([0.4, 0.2, 0.2, 0.2], (2, 1))
    scaling = fit_scaling(probabilities, np.zeros(2, int), np.ones(2))
    assert 0.4 < calibrate(probabilities[None], *scaling).max() < 0.8


def test_a_range_bridges_an_unlikely_grade_between_likely_ones():
    probabilities = np.array([[0.5, 0.05, 0.4, 0.05], [0.02, 0.08, 0.3, 0.6], [0.02, 0.9, 0.04, 0.04]])
    assert grade_ranges(probabilities, np.array([0, 3, 1]), 0.8).T.tolist() == [[0, 2], [2, 3], [1, 1]]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 999), st.integers(1, 5), st.floats(0.1, 20), st.floats(0, 1), st.sampled_from([1, 8]))
def test_the_likeliest_grade_stays_and_a_range_holds_the_predicted_one(
    seed, folds, temperature, limit, scale
):
    rng = np.random.default_rng(seed)
    by_fold = softmax(rng.normal(0, scale, (folds, 20, 4)), axis=2).astype(np.float32)
    calibrated, predicted = calibrate(by_fold, temperature, rng.normal(size=4)), rng.integers(4, size=20)
    assert calibrated.sum(axis=1) == pytest.approx(1)
    assert calibrated.argmax(axis=1).tolist() == by_fold.mean(axis=0).argmax(axis=1).tolist()
    low, high = grade_ranges(calibrated, predicted, limit)
    assert ((low <= predicted) & (predicted <= high)).all()
