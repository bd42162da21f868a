"""Confidence intervals that count patients, since one patient's scans resemble each other."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

CONFIDENCE = 0.95
RESAMPLES = 2000
FEWEST_TO_RESAMPLE = 5  # patients; fewer have too few distinct resamples to mark out a tail


@dataclass(frozen=True)
class Estimate:
    """A value, the interval around it (NaN where there is none) and the number of patients behind both."""

    value: float
    patients: int
    low: float = np.nan
    high: float = np.nan

    @property
    def has_interval(self) -> bool:
        return not np.isnan(self.low)

    def within(self, lowest: float, highest: float) -> Self:
        """Cut the interval to the values that the score can take, which leaves its coverage as it is."""
        low, high = np.clip([self.low, self.high], lowest, highest)
        return replace(self, low=float(low), high=float(high))


def patient_mean(values: ArrayLike, patients: ArrayLike, confidence: float = CONFIDENCE) -> Estimate:
    """The mean of the patients' means, with its t-interval. On paired differences it is a paired t-test."""
    means = pd.Series(np.asarray(values, float)).groupby(np.asarray(patients)).mean()
    value, count = float(means.mean()), len(means)
    if count < 2:
        return Estimate(value, count)
    margin = float(stats.t.ppf((1 + confidence) / 2, count - 1) * means.sem())
    return Estimate(value, count, value - margin, value + margin)


def patient_bootstrap(
    statistic: Callable[[np.ndarray], float], patients: ArrayLike, confidence: float = CONFIDENCE
) -> Estimate:
    """A statistic of all cases, with a percentile interval from resampling whole patients, seeded.

    ``statistic`` takes the positions of the cases to use. There is no interval when the statistic is
    undefined in enough resamples to fill both tails, since those could lie anywhere.
    """
    codes = np.asarray(patients)
    groups = [np.flatnonzero(codes == code) for code in np.unique(codes)]
    estimate = Estimate(statistic(np.arange(len(codes))), len(groups))
    if len(groups) < FEWEST_TO_RESAMPLE:
        return estimate
    draws = np.random.default_rng(0).integers(len(groups), size=(RESAMPLES, len(groups)))
    values = np.array([statistic(np.concatenate([groups[index] for index in draw])) for draw in draws])
    if np.isnan(values).mean() > 1 - confidence:
        return estimate
    low, high = np.nanquantile(values, [(1 - confidence) / 2, (1 + confidence) / 2])
    return replace(estimate, low=float(low), high=float(high))
