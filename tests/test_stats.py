import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from synovia.grading.intervals import score_estimates
from synovia.stats import (
    Estimate,
    corrected,
    patient_mean,
    patient_weights,
    percentile_estimate,
    spread_estimate,
)


def kappa_interval(truth, predicted, patients):
    cases = pd.DataFrame({"grade": truth, "predicted": predicted, "patient": patients})
    return score_estimates(cases)["kappa_quadratic"]


def test_every_patient_counts_once():
    # Patient means 0.9, 0.5 and 0.7: mean 0.7, deviation 0.2, and t(0.975, 2) = 4.303 from a table.
    estimate = patient_mean([0.9, 0.8, 1.0, 0.5, 0.7], ["a", "a", "a", "b", "c"])
    margin = 4.303 * 0.2 / np.sqrt(3)
    assert estimate.patients == 3
    assert [estimate.low, estimate.value, estimate.high] == pytest.approx(
        [0.7 - margin, 0.7, 0.7 + margin], abs=1e-4
    )


@pytest.mark.parametrize("confidence", [0.95, 0.99])
def test_differences_give_scipys_paired_interval(confidence):
    ours, theirs = np.random.default_rng(0).random((2, 9))
    estimate = patient_mean(ours - theirs, range(9), confidence)
    expected = stats.ttest_rel(ours, theirs).confidence_interval(confidence)
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected))


def test_t_intervals_cover_when_a_patients_joints_are_alike():
    rng, patients = np.random.default_rng(0), np.repeat(range(6), 5)
    estimates = [
        patient_mean(rng.normal(size=6)[patients] + rng.normal(0, 0.3, 30), patients) for _ in range(600)
    ]
    assert np.mean([estimate.low < 0 < estimate.high for estimate in estimates]) == pytest.approx(
        0.95, abs=0.025
    )


def test_one_patient_has_a_mean_but_no_interval():
    estimate = patient_mean([0.6, 0.8], ["a", "a"]).within(0, 1)
    assert estimate.value == pytest.approx(0.7)
    assert not estimate.has_interval


def test_an_interval_is_cut_to_the_scale():
    assert Estimate(0.9, 3, 0.5, 1.3).within(0, 1) == Estimate(0.9, 3, 0.5, 1.0)


def test_the_bootstrap_of_a_mean_is_near_the_normal_interval():
    values = np.random.default_rng(0).normal(size=100)
    estimate = percentile_estimate(values @ patient_weights(100) / 100, 100)
    expected = stats.norm.interval(0.95, values.mean(), stats.sem(values))
    assert (estimate.low, estimate.high) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("comparisons", [1, 200])
def test_the_spread_of_a_resampled_mean_gives_the_t_interval(comparisons):
    values = np.random.default_rng(0).normal(size=12)
    estimate = spread_estimate(values @ patient_weights(12) / 12, 12, corrected(comparisons))
    expected = stats.ttest_1samp(values, 0).confidence_interval(1 - 0.05 / comparisons)
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected), rel=0.04)


def test_copies_of_a_patients_views_do_not_narrow_the_bootstrap():
    truth, predicted = np.random.default_rng(0).integers(4, size=(2, 30))
    once = kappa_interval(truth, predicted, range(30))
    assert once.value == pytest.approx(cohen_kappa_score(truth, predicted, weights="quadratic"))
    copied = kappa_interval(*(np.repeat(column, 5) for column in (truth, predicted, range(30))))
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))


@pytest.mark.parametrize(
    "grades", [[0, 1, 2, 3], [0] * 9 + [1], [2] * 10], ids=["four patients", "often undefined", "undefined"]
)
def test_the_bootstrap_gives_no_interval_that_it_cannot_support(grades):
    assert not kappa_interval(grades, grades, range(len(grades))).has_interval
