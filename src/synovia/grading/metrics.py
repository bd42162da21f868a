"""Agreement between reference grades and predictions, always on the full 0–3 scale."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import f1_score, roc_auc_score

GRADES = np.arange(4)
PROBABILITIES = [f"p{grade}" for grade in GRADES]


def confusion(truth: ArrayLike, predicted: ArrayLike) -> np.ndarray:
    """Counts (4, 4), with a row per reference grade and a column per predicted grade."""
    cells = np.asarray(truth, int) * len(GRADES) + np.asarray(predicted, int)
    return np.bincount(cells, minlength=len(GRADES) ** 2).reshape(len(GRADES), -1)


def quadratic_kappa(truth: ArrayLike, predicted: ArrayLike) -> float:
    """Cohen's κ with quadratic weights; NaN if both sides give one and the same grade throughout.

    Written out because a bootstrap calls it thousands of times, and scikit-learn's checks dominate that.
    """
    observed = confusion(truth, predicted)
    by_chance = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / observed.sum()
    penalty = np.subtract.outer(GRADES, GRADES) ** 2
    expected = (penalty * by_chance).sum()
    return float(1 - (penalty * observed).sum() / expected) if expected else np.nan


def macro_auc(truth: ArrayLike, probabilities: ArrayLike) -> float:
    """Mean one-against-the-rest AUC over the grades that occur; ``probabilities`` is (cases, 4)."""
    truth, probabilities = np.asarray(truth), np.asarray(probabilities)
    present = np.unique(truth)
    if len(present) < 2:
        return np.nan
    return float(np.mean([roc_auc_score(truth == grade, probabilities[:, grade]) for grade in present]))


def prediction_table(probabilities: np.ndarray) -> pd.DataFrame:
    """Turn probabilities (cases, 4) into the columns ``predicted`` and ``p0`` to ``p3``."""
    table = pd.DataFrame(probabilities, columns=PROBABILITIES)
    table.insert(0, "predicted", probabilities.argmax(axis=1))
    return table


def grade_scores(cases: pd.DataFrame) -> dict[str, float]:
    """The grading paper's six scores, from the columns ``grade``, ``predicted`` and ``p0`` to ``p3``."""
    truth, predicted = cases["grade"].to_numpy(), cases["predicted"].to_numpy()
    distance = np.abs(truth - predicted)
    return {
        "kappa_quadratic": quadratic_kappa(truth, predicted),
        "accuracy": float(np.mean(distance == 0)),
        "macro_f1": float(f1_score(truth, predicted, average="macro")),
        "auc": macro_auc(truth, cases[PROBABILITIES]),
        "mae": float(np.mean(distance)),
        "within_one": float(np.mean(distance <= 1)),
    }
