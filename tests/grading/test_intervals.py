import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from synovia.grading.intervals import (
    grade_aucs,
    score_contrasts,
    score_differences,
    score_estimates,
    view_mean,
)
from synovia.grading.metrics import PROBABILITIES, aucs, grade_scores, prediction_table
from synovia.stats import RESAMPLES, corrected


def graded(patients=30, seed=0, noise=0.7, views=3):
    """A patient's views share part of their error. Probabilities are rounded, so that some tie."""
    rng, owner = np.random.default_rng(seed), np.repeat(np.arange(patients), views)
    truth = rng.integers(4, size=len(owner))
    guess = truth + noise * (rng.normal(size=patients)[owner] + rng.normal(size=len(owner))) / np.sqrt(2)
    closeness = np.exp(-(np.subtract.outer(guess, np.arange(4)) ** 2))
    table = prediction_table((closeness / closeness.sum(axis=1, keepdims=True)).round(2))
    return table.assign(grade=truth, patient=[f"P{number:03}" for number in owner])


def test_the_worked_example_has_kappa_0_471_and_no_auc():
    cases = pd.DataFrame({"patient": range(6), "grade": [0, 0, 1, 1, 3, 3], "predicted": [0, 1, 1, 3, 3, 1]})
    estimates = score_estimates(cases)
    assert estimates["kappa_quadratic"].value == pytest.approx(8 / 17)
    assert set(estimates) == {"kappa_quadratic", "accuracy", "macro_f1", "mae", "within_one"}


@pytest.mark.parametrize("seed", range(5))
def test_weighted_aucs_match_scikit_learn(seed):
    cases = graded(seed=seed)
    weights = np.random.default_rng(seed).integers(3, size=(len(cases), 2))
    expected = [
        [
            metrics.roc_auc_score(cases["grade"] == grade, cases[f"p{grade}"], sample_weight=column)
            for grade in range(4)
        ]
        for column in weights.T
    ]
    found = aucs(cases["grade"].to_numpy(), cases[PROBABILITIES].to_numpy(), weights)
    assert found == pytest.approx(np.array(expected))


def test_weighting_patients_equals_drawing_their_rows():
    cases = graded()
    distance = (cases["grade"] - cases["predicted"]).abs().to_numpy()
    draws = np.random.default_rng(0).integers(30, size=(RESAMPLES, 30))
    tail = stats.norm.sf(2.04523 * np.sqrt(30 / 29))  # expanded percentiles; 2.04523 is t(0.975, 29)
    expected = np.quantile(distance.reshape(30, 3)[draws].mean(axis=(1, 2)), [tail, 1 - tail])
    for estimate in (score_estimates(cases)["mae"], view_mean(cases, distance)):
        assert [estimate.low, estimate.high] == pytest.approx(expected, abs=1e-4)


def test_neither_row_order_nor_copied_views_change_an_estimate():
    cases = graded()
    copied = score_estimates(pd.concat([cases] * 3).sample(frac=1, random_state=0))
    for name, estimate in score_estimates(cases).items():
        assert vars(copied[name]) == pytest.approx(vars(estimate))


@pytest.mark.parametrize("kept", [[0, 1, 3], [0, 3], [2], []])
def test_absent_grades_break_nothing(kept):
    cases = graded().loc[lambda rows: rows["grade"].isin(kept)]
    estimates, defined = score_estimates(cases), [not np.isnan(area.value) for area in grade_aucs(cases)]
    assert defined == [grade in kept and len(kept) > 1 for grade in range(4)]
    assert np.isnan(estimates["auc"].value) == (len(kept) < 2)
    if kept:
        expected = metrics.f1_score(cases["grade"], cases["predicted"], average="macro")
        assert estimates["macro_f1"].value == pytest.approx(expected)


def test_a_perfect_score_claims_no_certainty():
    assert not score_estimates(graded(noise=0))["accuracy"].has_interval


def test_a_tie_is_exactly_nothing_and_claims_no_certainty():
    cases = graded()
    for gap in score_differences(cases, cases[::-1]).values():
        assert (gap.value, gap.has_interval) == (0, False)


def test_separate_cohorts_add_their_variances():
    cases = graded(200)
    gap = score_differences(cases, cases.assign(patient="E" + cases["patient"]))["accuracy"]
    alone = score_estimates(cases)["accuracy"]
    assert gap.high - gap.low == pytest.approx(np.sqrt(2) * (alone.high - alone.low), rel=0.1)


def test_a_difference_of_differences_adds_up():
    tables = [graded(seed=seed) for seed in range(4)]
    first, second, third, fourth = ((table["grade"] == table["predicted"]).mean() for table in tables)
    contrast = score_contrasts(tables[:2], tables[2:], 0.95)["accuracy"]
    assert contrast.value == pytest.approx(first + second - third - fourth)


def test_subgroups_that_share_patients_rarely_differ_by_chance():
    alarms = []
    for seed in range(100):
        cases = graded(14, seed, views=6)[["patient", "grade", "predicted"]]
        first, *others = (cases[start::3] for start in range(3))
        gaps = [score_differences(first, other, corrected(2))["kappa_quadratic"] for other in others]
        alarms.append(any(gap.low > 0 or gap.high < 0 for gap in gaps))
    assert np.mean(alarms) <= 0.08


def test_a_difference_has_no_interval_if_one_side_is_tiny():
    assert not score_differences(graded(30), graded(4))["accuracy"].has_interval


def test_intervals_cover_the_populations_scores():
    population = grade_scores(graded(10_000))
    samples = [score_estimates(graded(47, seed)) for seed in range(1, 101)]
    for name, value in population.items():
        shown = [sample for sample in samples if sample[name].has_interval]
        assert np.mean([sample[name].low <= value <= sample[name].high for sample in shown]) > 0.87
