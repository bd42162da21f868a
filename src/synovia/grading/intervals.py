"""The grading scores with intervals, from resampling whole patients.

Cases are tables with the columns ``patient``, ``grade`` and ``predicted``, and perhaps ``p0`` to ``p3``.
"""

import numpy as np
import pandas as pd

from synovia.grading.metrics import GRADES, PROBABILITIES, agreement, aucs, macro, recalls
from synovia.stats import CONFIDENCE, Estimate, expanded, patient_weights, percentile_estimate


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
    patients = _patients(cases).union(_patients(others))
    ours, theirs = _resampled_scores(cases, patients), _resampled_scores(others, patients)
    fewer = min(cases["patient"].nunique(), others["patient"].nunique())
    gaps = {name: np.round(ours[name] - theirs[name], 12) for name in ours if name in theirs}  # ties are 0
    return {name: percentile_estimate(gap, fewer, expanded(confidence, fewer)) for name, gap in gaps.items()}


def grade_estimates(cases: pd.DataFrame) -> dict[str, list[Estimate]]:
    """The ``recall`` and ``auc`` of each grade; ``patients`` counts those who have that grade."""
    patients = _patients(cases)
    scores = {"recall": recalls(_resampled_counts(cases, patients)), "auc": _resampled_aucs(cases, patients)}
    having = [cases.loc[cases["grade"] == grade, "patient"].nunique() for grade in GRADES]
    return {
        name: [_estimate(values[:, grade], having[grade]) for grade in GRADES]
        for name, values in scores.items()
    }


def _estimate(values: np.ndarray, patients: int) -> Estimate:
    """A score that no resample moves, such as a perfect one, has no interval: it would claim certainty."""
    estimate = percentile_estimate(values, patients)
    return Estimate(estimate.value, patients) if np.isclose(estimate.low, estimate.high) else estimate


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
