"""Calibrated probabilities and conformal ranges of grades, from out-of-fold predictions.

Each patient counts once, however many views they have, since those views resemble each other.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import softmax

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


def fit_temperature(probabilities: np.ndarray, grades: np.ndarray, shares: np.ndarray) -> float:
    """The divisor of the logits that best explains ``grades`` (views,) from ``probabilities`` (views, 4).

    Its logarithm has a standard normal prior, or a few views that are all right would teach certainty.
    """

    def cost(log_temperature: float) -> float:
        given = calibrate(probabilities[None], np.exp(log_temperature))[np.arange(len(grades)), grades]
        return log_temperature**2 / 2 - shares @ np.log(given.clip(np.finfo(float).tiny))

    return float(np.exp(minimize_scalar(cost, bounds=(-3, 5), method="bounded").x))


def grade_prevalence(grades: np.ndarray) -> np.ndarray:
    """Each grade's share (4,) of ``grades`` (views,), with one more of each, so that none is ruled out."""
    return (np.bincount(grades, minlength=len(GRADES)) + 1) / (len(grades) + len(GRADES))


def calibrate(by_fold: np.ndarray, temperature: float, prevalence: ArrayLike = 1) -> np.ndarray:
    """Map the folds' probabilities (folds, views, 4) to (views, 4), with the same likeliest grade.

    Class weights teach a network that all grades are equally common, which their ``prevalence`` (4,) undoes.
    The temperature is learnt on single folds, so each fold gets it before they are averaged. Their plain
    average is softer already, and would be corrected twice. Where another grade then takes the lead,
    just enough of the plain average is mixed in to give it back.
    """
    logits = np.log(by_fold.astype(float).clip(SMALLEST_PROBABILITY))
    plain = by_fold.mean(axis=0)
    scaled = softmax(logits / temperature + np.log(prevalence), axis=2).mean(axis=0)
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
