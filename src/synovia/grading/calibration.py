"""Calibrated probabilities and conformal ranges of grades, from out-of-fold predictions.

Each patient counts once, however many views they have, since those views resemble each other.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from synovia.grading.metrics import GRADES, PROBABILITIES

COVERAGE = 0.9
FALSE_ALARMS = 0.075  # the most that may be called unfamiliar, of views like the development set's
CALIBRATED = [f"calibrated_{name}" for name in PROBABILITIES]
SMALLEST_PROBABILITY = 1e-12  # float32 rounds a very sure network's other grades to 0
TIE_BREAK = 1e-3


def patient_shares(patients: ArrayLike) -> np.ndarray:
    """Each view's weight (views,), such that a patient's weights sum to 1."""
    _, patient, views = np.unique(np.asarray(patients), return_inverse=True, return_counts=True)
    return 1 / views[patient]


def conformal_limit(scores: np.ndarray, shares: np.ndarray, coverage: float) -> float:
    """The value that a new patient's view stays at or under, with a probability of at least ``coverage``.

    The new patient is counted among the known ones, with the worst score there could be. So the limit is
    infinite if the patients are too few. This is hierarchical conformal prediction.
    """
    order = np.argsort(scores)
    needed = coverage * (shares.sum() + 1) - 1e-9
    return float(np.append(scores[order], np.inf)[shares[order].cumsum().searchsorted(needed)])


def fewest_patients(coverage: float) -> int:
    """How many it takes for ``conformal_limit`` to be finite."""
    return int(np.ceil(coverage / (1 - coverage) - 1e-9))


def fit_scaling(
    probabilities: np.ndarray, grades: np.ndarray, shares: np.ndarray
) -> tuple[float, np.ndarray]:
    """The temperature and biases (4,) that best explain ``grades`` (views,) by ``probabilities`` (views, 4).

    This is bias-corrected temperature scaling (Alexandari et al. 2020). The biases and the temperature's
    logarithm have standard normal priors, or a few views that are all right would teach certainty.
    """
    logits = _logits(probabilities)

    def cost(values: np.ndarray) -> float:
        scaled = log_softmax(logits / np.exp(values[0]) + values[1:], axis=1)
        return values @ values / 2 - shares @ scaled[range(len(grades)), grades]

    best = minimize(cost, np.zeros(1 + len(GRADES))).x
    return float(np.exp(best[0])), best[1:]


def calibrate(by_fold: np.ndarray, temperature: float, biases: ArrayLike = 0) -> np.ndarray:
    """Map the folds' probabilities (folds, views, 4) to (views, 4), with the same likeliest grade.

    The scaling is learnt on single folds, so it goes on their mean logits. Their plain average is softer
    already, and would be corrected twice. Where another grade then takes the lead, just enough of the
    plain average is mixed in to give it back.
    """
    plain = by_fold.mean(axis=0)
    scaled = softmax(_logits(by_fold).mean(axis=0) / temperature + biases, axis=1)
    likeliest = plain.argmax(axis=1, keepdims=True)
    lag = (scaled - np.take_along_axis(scaled, likeliest, axis=1)).clip(0)
    lead = plain.max(axis=1, keepdims=True) - plain
    to_tie = (lag / (lag + lead).clip(SMALLEST_PROBABILITY)).max(axis=1, keepdims=True)
    return scaled + (to_tie + TIE_BREAK).clip(max=1) * (plain - scaled)


def remoteness(probabilities: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """How wide a view's range must be set to take in each grade (views, 4): 0 for the predicted one.

    For the others it is 1 minus the probability of the likeliest grade that lies as far out or further.
    It never falls on the way out, so the grades under any limit are adjacent.
    """
    below = np.maximum.accumulate(probabilities, axis=1)
    above = np.maximum.accumulate(probabilities[:, ::-1], axis=1)[:, ::-1]
    side = GRADES - predicted[:, None]
    return 1 - np.select([side < 0, side > 0], [below, above], 1)


def grade_ranges(probabilities: np.ndarray, predicted: np.ndarray, limit: float) -> np.ndarray:
    """The lowest and the highest grade (2, views) whose ``remoteness`` is within ``limit``."""
    inside = remoteness(probabilities, predicted) <= limit
    return np.stack([inside.argmax(axis=1), GRADES[-1] - inside[:, ::-1].argmax(axis=1)])


def _logits(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities.astype(float).clip(SMALLEST_PROBABILITY))
