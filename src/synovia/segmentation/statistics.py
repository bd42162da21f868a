"""Tests between networks, over patients and over folds, and the agreement of two volumes."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pingouin
from numpy.typing import ArrayLike
from scipy import integrate, stats

from synovia.stats import CONFIDENCE, Estimate, corrected, patient_mean

ALPHA = 1 - CONFIDENCE
DIGITS = 9  # differences that agree this far are equal; the rest is floating-point noise


@dataclass(frozen=True)
class PairedTest:
    """A mean difference. Its interval leaves out zero exactly when ``corrected_p`` is under ``ALPHA``."""

    difference: Estimate
    effect_size: float
    p: float
    corrected_p: float


@dataclass(frozen=True)
class Agreement:
    """Predicted minus reference: its mean, the range that should hold 95% of cases, and ICC(A,1)."""

    bias: Estimate
    limits: tuple[float, float]
    icc: Estimate


def bonferroni(p: float, comparisons: int) -> float:
    return float(np.minimum(p * comparisons, 1))


def effect_size(differences: ArrayLike) -> float:
    """Cohen's d for pairs: the differences' mean over their standard deviation. NaN unless they vary."""
    values = np.round(np.asarray(differences, float), DIGITS)
    return float(values.mean() / values.std(ddof=1)) if np.ptp(values) else np.nan


def patient_test(differences: ArrayLike, patients: ArrayLike, comparisons: int = 1) -> PairedTest:
    """The paired t-test on patients' means of the cases' ``differences``, as one of ``comparisons``."""
    difference = patient_mean(differences, patients, corrected(comparisons))
    means = pd.Series(np.asarray(differences, float)).groupby(np.asarray(patients)).mean()
    effect = effect_size(means)
    if not difference.has_interval:
        p = np.nan
    elif np.isnan(effect):  # every patient differs alike, so t is infinite or 0/0
        p = float(difference.low <= 0 <= difference.high)
    else:
        with np.errstate(all="ignore"):  # pingouin adds a Bayes factor, which overflows when t is large
            p = float(pingouin.ttest(means, 0)["p_val"].iloc[0])
    return PairedTest(difference, effect, p, bonferroni(p, comparisons))


def wilcoxon_p(differences: ArrayLike) -> float:
    """The two-sided signed-rank test. Zeros are set aside, and ties share their ranks.

    It is exact, unless there are ties among more than 13 differences.
    """
    values = np.round(np.asarray(differences, float), DIGITS)
    return float(pingouin.wilcoxon(values[values != 0])["p_val"].iloc[0]) if values.any() else 1.0


def smallest_p(folds: int, comparisons: int = 1) -> float:
    """The signed-rank test's corrected p when one network wins every fold."""
    return bonferroni(2 / 2**folds, comparisons)


def folds_needed(comparisons: int) -> int:
    """The fewest folds with which a corrected signed-rank test can be significant."""
    return int(np.log2(2 * comparisons / ALPHA)) + 1


def wilcoxon_power(effect: float, pairs: int, *, exact: bool = True) -> float:
    """How often the uncorrected signed-rank test rejects, if differences are normal with this effect size.

    Unless ``exact``, the test takes its p from the normal approximation, with no continuity correction.
    """
    if np.isnan(effect):
        return np.nan
    null = _rank_sum_chances(0, pairs)
    sums = np.arange(len(null))
    if exact:
        tail = np.minimum(null.cumsum(), null[::-1].cumsum()[::-1])
    else:
        deviation = np.sqrt(pairs * (pairs + 1) * (2 * pairs + 1) / 24)
        tail = stats.norm.sf(abs(sums - sums.mean()) / deviation)
    return float(_rank_sum_chances(effect, pairs)[2 * tail < ALPHA].sum())


def volume_agreement(reference: ArrayLike, predicted: ArrayLike, patients: ArrayLike) -> Agreement:
    """Bland-Altman limits and the ICC, for several joints a patient."""
    pairs, codes = np.column_stack([reference, predicted]).astype(float), np.asarray(patients)
    errors = pd.Series(pairs[:, 1] - pairs[:, 0])
    bias = patient_mean(errors, codes)
    margin = float(stats.norm.ppf(1 - ALPHA / 2) * np.sqrt(_total_variance(errors, codes)))
    return Agreement(bias, (bias.value - margin, bias.value + margin), _jackknifed_icc(pairs, codes))


def _rank_sum_chances(effect: float, pairs: int) -> np.ndarray:
    """The chance of each sum of positive ranks, for differences drawn from N(effect, 1).

    Differences join in order of size. ``below[total, index]`` is the chance that those so far have that
    sum, and that all are smaller than ``sizes[index]``.
    """
    effect = float(np.clip(effect, -8, 8))  # beyond this every difference has one sign
    sizes = np.linspace(0, abs(effect) + 8, 2000)
    positive, negative = stats.norm.pdf(sizes, effect), stats.norm.pdf(-sizes, effect)
    below = np.ones((1, len(sizes)))
    for rank in range(1, pairs + 1):
        density = np.pad(below * positive, ((rank, 0), (0, 0))) + np.pad(
            below * negative, ((0, rank), (0, 0))
        )
        below = integrate.cumulative_trapezoid(rank * density, sizes, initial=0)
    return below[:, -1] / below[:, -1].sum()


def _total_variance(errors: pd.Series, patients: np.ndarray) -> float:
    """One joint's variance: that between patients plus that within, from a one-way analysis of variance."""
    groups = errors.groupby(patients)
    count, sizes, means = len(errors), groups.size(), groups.transform("mean")
    if len(sizes) < 2:
        return np.nan
    between = ((means - errors.mean()) ** 2).sum() / (len(sizes) - 1)
    within = ((errors - means) ** 2).sum() / max(count - len(sizes), 1)
    typical_size = (count - (sizes**2).sum() / count) / (len(sizes) - 1)
    return float(within + max(between - within, 0) / typical_size)


def _icc(pairs: np.ndarray) -> float:
    """ICC(A,1) of (cases, 2): two-way, absolute agreement. NaN for under three cases or constant values."""
    if len(pairs) < 3 or not np.ptp(pairs):
        return np.nan
    covariance, errors = np.cov(pairs.T), pairs[:, 1] - pairs[:, 0]
    offset = errors.mean() ** 2 - errors.var(ddof=1) / len(pairs)
    return float(2 * covariance[0, 1] / (covariance.trace() + offset))


def _jackknifed_icc(pairs: np.ndarray, patients: np.ndarray) -> Estimate:
    """The ICC with a t-interval on Fisher's scale, from leaving out each patient in turn.

    pingouin's interval would count every joint as independent.
    """
    codes = np.unique(patients)
    estimate = Estimate(_icc(pairs), len(codes))
    values = np.array([estimate.value, *(_icc(pairs[patients != code]) for code in codes)])
    if len(codes) < 3 or not (abs(values.round(DIGITS)) < 1).all() or not np.ptp(values):
        return estimate
    whole, left_out = np.arctanh(values[0]), np.arctanh(values[1:])
    margin = stats.t.ppf(1 - ALPHA / 2, len(codes) - 1) * np.sqrt((len(codes) - 1) * left_out.var())
    return replace(estimate, low=float(np.tanh(whole - margin)), high=float(np.tanh(whole + margin)))
