"""The grading scores with intervals, from resampling whole patients.

Cases are tables with the columns ``patient``, ``grade`` and ``predicted``, and perhaps ``p0`` to ``p3``.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from synovia.grading.metrics import GRADES, PROBABILITIES, agreement, aucs, macro
from synovia.stats import CONFIDENCE, Estimate, patient_weights, percentile_estimate, spread_estimate


def score_estimates(cases: pd.DataFrame) -> dict[str, Estimate]:
    """The scores of ``grade_scores``, each with its interval. Without probabilities there is no ``auc``."""
    patients = _patients(cases)
    scores = _resampled_scores(cases, patients)
    return {name: _estimate(values, len(patients)) for name, values in scores.items()}


def score_differences(
    cases: pd.DataFrame, others: pd.DataFrame, confidence: float = CONFIDENCE
) -> dict[str, Estimate]:
    """Each score of ``cases`` minus that of ``others``; ``patients`` is the smaller side's number.

    A patient who is drawn brings their views on both sides. So the difference is paired for two models on
    the same cases, unpaired for two cohorts, and right for subgroups that share some patients.
    """
    return score_contrasts([cases], [others], confidence)


def score_contrasts(
    added: list[pd.DataFrame], subtracted: list[pd.DataFrame], confidence: float
) -> dict[str, Estimate]:
    """As ``score_differences``, for sums of scores. That can compare one difference with another."""
    tables, signs = [*added, *subtracted], [1] * len(added) + [-1] * len(subtracted)
    patients = _patients(pd.concat([table[["patient"]] for table in tables]))
    terms = [_resampled_scores(table, patients) for table in tables]
    fewest = min(table["patient"].nunique() for table in tables)
    return {
        name: _gap(np.dot(signs, [term[name] for term in terms]), fewest, confidence)
        for name in terms[0]
        if all(name in term for term in terms)
    }


def view_mean(cases: pd.DataFrame, values: ArrayLike) -> Estimate:
    """The mean of a value for each view, such as whether its grade is too high, with its interval."""
    by_patient = pd.Series(np.asarray(values, float)).groupby(cases["patient"].to_numpy())
    totals, views = by_patient.agg(["sum", "size"]).to_numpy().T @ patient_weights(len(by_patient))
    return _estimate(totals / views, len(by_patient))


def grade_aucs(cases: pd.DataFrame) -> list[Estimate]:
    """Each grade's AUC against the rest; ``patients`` counts those who have that grade."""
    areas = _resampled_aucs(cases, _patients(cases))
    having = [cases.loc[cases["grade"] == grade, "patient"].nunique() for grade in GRADES]
    return [_estimate(areas[:, grade], having[grade]) for grade in GRADES]


def _estimate(values: np.ndarray, patients: int) -> Estimate:
    """A score that no resample moves, such as a perfect one, has no interval: it would claim certainty."""
    estimate = percentile_estimate(values, patients)
    return Estimate(estimate.value, patients) if np.isclose(estimate.low, estimate.high) else estimate


def _gap(values: np.ndarray, patients: int, confidence: float) -> Estimate:
    """A tie in every resample has no interval: 0 to 0 would claim that the two sides never differ."""
    gap = spread_estimate(values.round(12), patients, confidence)  # rounded, so that a tie is exactly 0
    return Estimate(gap.value, patients) if gap.low == gap.high == 0 else gap


def _patients(cases: pd.DataFrame) -> pd.Index:
    return pd.Index(cases["patient"]).unique().sort_values()


def _resampled_scores(cases: pd.DataFrame, patients: pd.Index) -> dict[str, np.ndarray]:
    scores = agreement(_resampled_counts(cases, patients))
    if set(PROBABILITIES) <= set(cases):
        scores["auc"] = macro(_resampled_aucs(cases, patients))
    return scores


def _resampled_counts(cases: pd.DataFrame, patients: pd.Index) -> np.ndarray:
    """Confusion matrices (1 + resamples, 4, 4), as weighted sums of each patient's own."""
    own = np.zeros((len(patients), len(GRADES), len(GRADES)))
    truth, predicted = cases["grade"].to_numpy(int), cases["predicted"].to_numpy(int)
    np.add.at(own, (patients.get_indexer(pd.Index(cases["patient"])), truth, predicted), 1)
    return np.tensordot(patient_weights(len(patients)), own, axes=(0, 0))


def _resampled_aucs(cases: pd.DataFrame, patients: pd.Index) -> np.ndarray:
    weights = patient_weights(len(patients))[patients.get_indexer(pd.Index(cases["patient"]))]
    return aucs(cases["grade"].to_numpy(int), cases[PROBABILITIES].to_numpy(float), weights)
