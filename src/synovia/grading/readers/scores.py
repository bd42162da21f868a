"""Readers' scores, and paired tests of what help changes.

Readings are tables with the columns ``patient``, ``grade`` (the reference), ``given`` and ``seconds``.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from synovia.grading.intervals import score_differences, score_estimates, view_mean
from synovia.grading.metrics import GRADES, agreement, confusion
from synovia.stats import Estimate

SWAPS = 9999


@dataclass(frozen=True)
class Change:
    """A score without and with help, on the same readings."""

    alone: float
    helped: float
    gap: Estimate
    p: float


def reader_estimates(readings: pd.DataFrame) -> dict[str, Estimate]:
    """The grading scores, and the mean ``seconds`` if the readings were timed."""
    estimates = score_estimates(_as_predictions(readings))
    if "seconds" in readings:
        estimates["seconds"] = view_mean(readings, readings["seconds"])
    return estimates


def changes(alone: pd.DataFrame, helped: pd.DataFrame) -> dict[str, Change]:
    """Compare two tables that hold the same readers and cases, row for row.

    The p-value is from a two-sided permutation test. If help changes nothing, a patient's readings with
    and without it can trade places. All of a patient's trade together, since they resemble each other.
    """
    gaps = score_differences(_as_predictions(helped), _as_predictions(alone))
    gaps["seconds"] = view_mean(helped, helped["seconds"] - alone["seconds"].to_numpy())

    without, with_help = _patient_totals(alone), _patient_totals(helped)
    swaps = np.random.default_rng(0).integers(2, size=(1 + SWAPS, len(without))).astype(float)
    swaps[0] = 0  # the readings as they were
    moved = swaps @ (with_help - without)
    before, after = _scores(without.sum(axis=0) + moved), _scores(with_help.sum(axis=0) - moved)
    found = {}
    for name, gap in gaps.items():
        sizes = np.abs(after[name] - before[name])
        # A swap that leaves κ undefined counts against a finding.
        p = np.nan if np.isnan(sizes[0]) else np.mean(~(sizes < sizes[0] - 1e-9))
        found[name] = Change(float(before[name][0]), float(after[name][0]), gap, float(p))
    return found


def _as_predictions(readings: pd.DataFrame) -> pd.DataFrame:
    return readings[["patient", "grade"]].assign(predicted=readings["given"])


def _patient_totals(readings: pd.DataFrame) -> np.ndarray:
    """A row (patients, 17) for each: the cells of the confusion matrix, then the seconds."""
    return np.array(
        [
            [*confusion(own["grade"], own["given"]).flat, own["seconds"].sum()]
            for _, own in readings.groupby("patient")
        ]
    )


def _scores(totals: np.ndarray) -> dict[str, np.ndarray]:
    counts = totals[:, :-1].reshape(-1, len(GRADES), len(GRADES))
    return agreement(counts) | {"seconds": totals[:, -1] / counts.sum(axis=(1, 2))}
