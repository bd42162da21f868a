"""Each fold's scores for the cases that it never trained on, worst first."""

import numpy as np
import pandas as pd

from synovia.grading.metrics import PROBABILITIES
from synovia.report.style import SPLITS
from synovia.runs import Run
from synovia.settings import Half

ALL_FOLDS = 0
SETS = {"test": SPLITS["test"], "external": SPLITS["external"], "development": "Validation"}
SCORE_NAMES = {"segmentation": "Dice", "grading": "Quadratic κ"}


def ranked_scores(run: Run, half: Half) -> pd.DataFrame:
    """A row per ``model``, ``fold`` and case, with its ``split`` and a ``score`` from 0 to 1.

    Fold 0 is the folds' average, which validation cases lack. An outline's score is Dice: on the scan's own
    grid if it is held out, else on the network's. A view's is the probability given to its reference grade,
    and the most distant errors come first.
    """
    validation = run.validation(half).query("checkpoint == 'best'")
    held_out = [run.test(half).assign(fold=ALL_FOLDS), run.test(half, by_fold=True)]
    rows = pd.concat([validation, *held_out], ignore_index=True)
    if half == "segmentation":
        rows = rows.assign(score=rows["scan_dice"].fillna(rows["dice"]))
        return rows.sort_values(["score", "case"])
    rows = rows.assign(
        score=rows[PROBABILITIES].to_numpy()[np.arange(len(rows)), rows["grade"]],
        distance=(rows["grade"] - rows["predicted"]).abs(),
    )
    return rows.sort_values(["distance", "score", "case"], ascending=[False, True, True])


def fold_names(folds: list[int]) -> dict[int, str]:
    """What can be chosen for a model that was trained on ``folds``."""
    together = {ALL_FOLDS: "All folds"} if len(folds) > 1 else {}
    return together | {fold: f"Fold {fold}" for fold in folds}


def chosen_rows(scores: pd.DataFrame, fold: int) -> pd.DataFrame:
    """One fold's rows. For all folds: their average on held-out cases, and every validation case."""
    validated = (scores["split"] == "development") & (fold == ALL_FOLDS)
    return scores[(scores["fold"] == fold) | validated]
