"""Agreement between reference grades and predictions, always on the full 0–3 scale.

The formulas take many resamples at once, since a bootstrap needs thousands. An undefined score is NaN.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

GRADES = np.arange(4)
PROBABILITIES = [f"p{grade}" for grade in GRADES]
SCORES = ["kappa_quadratic", "accuracy", "macro_f1", "auc", "mae", "within_one"]
DISTANCE = np.abs(np.subtract.outer(GRADES, GRADES))


def confusion(truth: ArrayLike, predicted: ArrayLike) -> np.ndarray:
    """Counts (4, 4), with a row per reference grade and a column per predicted grade."""
    cells = np.asarray(truth, int) * len(GRADES) + np.asarray(predicted, int)
    return np.bincount(cells, minlength=len(GRADES) ** 2).reshape(len(GRADES), -1)


def agreement(counts: np.ndarray) -> dict[str, np.ndarray]:
    """The scores (...) that need no probabilities, from confusion matrices (..., 4, 4)."""
    given, predicted = counts.sum(axis=-1), counts.sum(axis=-2)
    shares = _ratio(counts, given.sum(axis=-1)[..., None, None])
    by_chance = shares.sum(axis=-1)[..., :, None] * shares.sum(axis=-2)[..., None, :]
    penalty = np.subtract.outer(GRADES, GRADES) ** 2
    return {
        "kappa_quadratic": 1 - _ratio(np.tensordot(shares, penalty), np.tensordot(by_chance, penalty)),
        "accuracy": _mean_cell(counts, DISTANCE == 0),
        "macro_f1": macro(_ratio(2 * np.diagonal(counts, axis1=-2, axis2=-1), given + predicted)),
        "mae": _mean_cell(counts, DISTANCE),
        "within_one": _mean_cell(counts, DISTANCE <= 1),
    }


def aucs(truth: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each grade's AUC against the rest (resamples, 4): the share of pairs in order, a tie counting half.

    ``probabilities`` is (cases, 4). ``weights`` (cases, resamples) says how often each case counts.
    """
    areas = []
    for grade in GRADES:
        order = np.argsort(probabilities[:, grade])
        has, lacks = order[truth[order] == grade], order[truth[order] != grade]
        lower = np.zeros((len(lacks) + 1, weights.shape[1]))  # the weight of the n lowest that lack it
        for count, case in enumerate(lacks):  # several times faster than cumsum down the rows
            np.add(lower[count], weights[case], out=lower[count + 1])
        theirs, ours = probabilities[lacks, grade], probabilities[has, grade]
        beaten = lower[theirs.searchsorted(ours, "left")] + lower[theirs.searchsorted(ours, "right")]
        counted = weights[has]
        areas.append(_ratio(np.einsum("cr,cr->r", beaten, counted) / 2, counted.sum(axis=0) * lower[-1]))
    return np.stack(areas, axis=-1)


def macro(by_grade: np.ndarray) -> np.ndarray:
    """The mean (...) of a score (..., 4) over the grades for which it is defined."""
    return _ratio(np.nansum(by_grade, axis=-1), np.isfinite(by_grade).sum(axis=-1))


def quadratic_kappa(truth: ArrayLike, predicted: ArrayLike) -> float:
    """Cohen's κ with quadratic weights; NaN if both sides give one and the same grade throughout."""
    return float(agreement(confusion(truth, predicted))["kappa_quadratic"])


def macro_auc(truth: ArrayLike, probabilities: ArrayLike) -> float:
    """Mean one-against-the-rest AUC over the grades that occur; ``probabilities`` is (cases, 4)."""
    truth = np.asarray(truth)
    return macro(aucs(truth, np.asarray(probabilities), np.ones((len(truth), 1)))).item()


def prediction_table(probabilities: np.ndarray) -> pd.DataFrame:
    """Turn probabilities (cases, 4) into the columns ``predicted`` and ``p0`` to ``p3``."""
    table = pd.DataFrame(probabilities, columns=PROBABILITIES)
    table.insert(0, "predicted", probabilities.argmax(axis=1))
    return table


def grade_scores(cases: pd.DataFrame) -> dict[str, float]:
    """The grading paper's six scores, from the columns ``grade``, ``predicted`` and ``p0`` to ``p3``."""
    scores = agreement(confusion(cases["grade"], cases["predicted"]))
    auc = macro_auc(cases["grade"], cases[PROBABILITIES])
    return {name: auc if name == "auc" else float(scores[name]) for name in SCORES}


def _mean_cell(counts: np.ndarray, values: np.ndarray) -> np.ndarray:
    return _ratio(np.tensordot(counts, values), counts.sum(axis=(-2, -1)))


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.nan)
