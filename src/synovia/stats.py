"""Confidence intervals that count patients, since one patient's scans resemble each other."""

from dataclasses import dataclass, replace
from functools import lru_cache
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


@lru_cache(maxsize=8)
def patient_weights(patients: int) -> np.ndarray:
    """How often each patient counts (patients, 1 + RESAMPLES): once each, then in each seeded resample."""
    draws = np.random.default_rng(0).integers(patients, size=(RESAMPLES, patients))
    weights = np.ones((patients, 1 + RESAMPLES))
    weights[:, 1:] = np.transpose([np.bincount(draw, minlength=patients) for draw in draws])
    weights.setflags(write=False)
    return weights


def percentile_estimate(values: np.ndarray, patients: int, confidence: float = CONFIDENCE) -> Estimate:
    """A statistic with its percentile interval, from its value under each column of ``patient_weights``.

    Plain percentiles are too narrow for few patients, so they are moved out as far as a t-interval lies
    beyond a normal one. There is no interval when the statistic is undefined in enough resamples to fill
    both tails, since those could lie anywhere.
    """
    value, resampled = float(values[0]), values[1:]
    if patients < FEWEST_TO_RESAMPLE or np.isnan(resampled).mean() > 1 - confidence:
        return Estimate(value, patients)
    tail = stats.norm.sf(_reach(patients, confidence))
    low, high = np.nanquantile(resampled, [tail, 1 - tail])
    return Estimate(value, patients, float(low), float(high))


def spread_estimate(values: np.ndarray, patients: int, confidence: float = CONFIDENCE) -> Estimate:
    """As ``percentile_estimate``, but a t-interval from the resamples' spread.

    It suits differences, since it holds at the extreme confidence that many
    comparisons call for, where too few resamples lie in the tails to give percentiles.
    """
    estimate = percentile_estimate(values, patients)
    if not estimate.has_interval:
        return estimate
    margin = float(_reach(patients, confidence) * np.nanstd(values[1:]))
    return replace(estimate, low=estimate.value - margin, high=estimate.value + margin)


def corrected(comparisons: int) -> float:
    """The confidence for each of several intervals, so that all hold together (Bonferroni)."""
    return 1 - (1 - CONFIDENCE) / max(comparisons, 1)


@lru_cache(maxsize=256)
def _reach(patients: int, confidence: float) -> float:
    """Half a t-interval's width, in standard deviations of the resamples."""
    return float(stats.t.ppf((1 + confidence) / 2, patients - 1) * np.sqrt(patients / (patients - 1)))
