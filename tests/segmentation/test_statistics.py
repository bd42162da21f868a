import warnings
from itertools import product

import numpy as np
import pandas as pd
import pingouin
import pytest
from scipy import stats

from synovia.segmentation.statistics import (
    folds_needed,
    patient_test,
    smallest_p,
    volume_agreement,
    wilcoxon_p,
    wilcoxon_power,
)

pytestmark = pytest.mark.filterwarnings("error", "ignore::ResourceWarning")


def null_differences(rng, patients):
    """Gaps of mean zero for 1 to 10 joints a patient. Half of their variance is the patient's."""
    codes = np.repeat(np.arange(patients), rng.integers(1, 11, patients))
    return 0.02 * (rng.normal(size=patients)[codes] + rng.normal(size=len(codes))), codes


@pytest.mark.parametrize("patients", [6, 19])
def test_correlated_joints_leave_the_level_at_5_percent_and_the_coverage_at_95(patients):
    rng, trials, rejected, covered, naive = np.random.default_rng(0), 400, 0, 0, 0
    for _ in range(trials):
        differences, codes = null_differences(rng, patients)
        test = patient_test(differences, codes)
        rejected += test.p < 0.05
        covered += test.difference.low <= 0 <= test.difference.high
        naive += stats.ttest_1samp(differences, 0).pvalue < 0.05
    fewest, most = stats.binom.interval(0.99, trials, 0.05)
    assert fewest <= rejected <= most
    assert covered == trials - rejected
    assert naive > 2 * most


def test_the_patient_test_matches_a_worked_example():
    # The patients' means are 1, 2 and 6: mean 3, variance 7. On 2 degrees of freedom, p = 1 - t / √(t² + 2).
    test = patient_test([0, 2, 2, 6, 5, 7], list("aabccc"), comparisons=2)
    t = 3 / np.sqrt(7 / 3)
    p = 1 - t / np.sqrt(t**2 + 2)
    assert (test.effect_size, test.p, test.corrected_p) == pytest.approx((3 / np.sqrt(7), p, 2 * p))
    assert test.difference.high == pytest.approx(3 + 6.2053 * np.sqrt(7 / 3), abs=1e-3)


def test_the_corrected_p_and_the_interval_agree():
    rng, verdicts = np.random.default_rng(1), set()
    for _ in range(60):
        differences, codes = null_differences(rng, rng.integers(2, 9))
        test = patient_test(differences + rng.normal(0, 0.06), codes, rng.integers(1, 16))
        verdicts.add(significant := test.corrected_p < 0.05)
        assert significant == (test.difference.low > 0 or test.difference.high < 0)
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("differences", "patients", "p"),
    [([0, 0, 0], "abc", 1), ([0.3 - 0.2, 0.1, 0.8 - 0.7], "abc", 0), ([0.1, 0.3], "aa", np.nan)],
)
def test_gaps_that_do_not_vary_have_no_effect_size(differences, patients, p):
    test = patient_test(differences, list(patients), comparisons=5)
    np.testing.assert_equal([test.p, test.corrected_p, test.effect_size], [p, p, np.nan])


@pytest.mark.parametrize("patients", [2, 6, 300])
def test_an_overwhelming_lead_raises_no_warning(patients):
    assert patient_test(0.5 + np.linspace(0, 1e-6, patients), range(patients)).p < 1e-5


def test_wilcoxon_equals_a_count_of_all_signs_with_ties_and_zeros():
    rng = np.random.default_rng(0)
    for folds in [1, 1, 2, 2, *rng.integers(3, 8, 20)]:
        first, second = rng.integers(800, 805, (2, folds))
        gaps = (first - second)[first != second]
        ranks = stats.rankdata(abs(gaps))
        sums = np.array([np.dot(signs, ranks) for signs in product([-1, 1], repeat=len(gaps))])
        expected = np.mean(abs(sums) >= abs(np.dot(np.sign(gaps), ranks)))
        assert wilcoxon_p(first / 1000 - second / 1000) == pytest.approx(expected)


@pytest.mark.parametrize("comparisons", [1, 2, 5, 15])
def test_the_floor_is_the_p_of_winning_every_fold(comparisons):
    folds = folds_needed(comparisons)
    assert smallest_p(folds, comparisons) == pytest.approx(
        comparisons * stats.wilcoxon(np.arange(1, folds + 1)).pvalue
    )
    assert smallest_p(folds, comparisons) < 0.05 <= smallest_p(folds - 1, comparisons)


@pytest.mark.parametrize("effect", [0, 0.5, -1.5, 1e6])
def test_with_six_pairs_power_is_the_chance_that_all_share_a_sign(effect):
    expected = stats.norm.cdf(effect) ** 6 + stats.norm.cdf(-effect) ** 6
    assert wilcoxon_power(effect, 6) == pytest.approx(expected, abs=1e-4)
    assert wilcoxon_power(effect, 5) == 0


@pytest.mark.parametrize(("exact", "method"), [(True, "exact"), (False, "approx")])
def test_power_matches_simulated_tests(exact, method):
    samples = np.random.default_rng(0).normal(0.8, 1, (4000, 9))
    rejected = stats.wilcoxon(samples, axis=1, method=method).pvalue < 0.05
    assert wilcoxon_power(0.8, 9, exact=exact) == pytest.approx(rejected.mean(), abs=0.02)


def test_limits_of_agreement_match_a_worked_example():
    # Errors 0, 2 | 7, 9, 11. Mean squares: 76.8 between, 10/3 within. The typical size is 5 - 13/5 = 2.4.
    agreement = volume_agreement([10] * 5, [10, 12, 17, 19, 21], list("aabbb"))
    margin = 1.95996 * np.sqrt(10 / 3 + (76.8 - 10 / 3) / 2.4)
    assert agreement.limits == pytest.approx((5 - margin, 5 + margin), abs=1e-3)
    assert not agreement.icc.has_interval


def test_with_one_joint_a_patient_agreement_is_the_textbooks():
    rng = np.random.default_rng(0)
    reference = rng.normal(300, 80, 60)
    predicted = reference + rng.normal(10, 40, 60)
    agreement, errors = volume_agreement(reference, predicted, range(60)), predicted - reference
    assert agreement.limits == pytest.approx(stats.norm.interval(0.95, errors.mean(), errors.std(ddof=1)))
    ratings = pd.DataFrame({"a": reference, "b": predicted}).reset_index().melt("index")
    with warnings.catch_warnings(action="ignore"):  # pingouin makes a deprecated pandas call
        icc = pingouin.intraclass_corr(ratings, "index", "variable", "value").iloc[1]
    assert agreement.icc.value == pytest.approx(icc["ICC"])


def test_the_iccs_interval_covers_the_truth_with_correlated_joints():
    rng, trials, covered = np.random.default_rng(0), 200, 0
    for _ in range(trials):
        errors, codes = null_differences(rng, 6)  # variance 8e-4, and the reference's is four times that
        reference = 1 + 0.04 * (rng.normal(size=6)[codes] + rng.normal(size=len(codes)))
        icc = volume_agreement(reference, reference + errors, codes).icc
        covered += icc.low <= 2 * 4 / (4 + 5) <= icc.high
    fewest, most = stats.binom.interval(0.99, trials, 0.95)
    assert fewest <= covered <= most


def test_copies_of_a_patients_joint_do_not_narrow_the_intervals():
    volumes = np.array([[100, 180, 260, 300, 420, 510], [120, 150, 290, 270, 470, 480], range(6)])
    once, copied = volume_agreement(*volumes), volume_agreement(*np.repeat(volumes, 8, axis=1))
    assert copied.bias == once.bias
    assert copied.limits == pytest.approx(once.limits)
    assert copied.icc.low <= once.icc.low + 0.01


def test_perfect_constant_or_lone_volumes_give_no_false_interval():
    perfect = volume_agreement([1, 2, 3, 4], [1, 2, 3, 4], list("abcd"))
    assert (perfect.limits, perfect.icc.value, perfect.icc.has_interval) == ((0, 0), 1, False)
    nothing_found = volume_agreement([1, 2, 3, 4], [0] * 4, list("abcd")).icc
    assert (nothing_found.value, nothing_found.has_interval) == (0, False)
    assert np.isnan(volume_agreement([0] * 4, [0] * 4, list("abcd")).icc.value)
    assert np.isnan(volume_agreement([1, 2, 3], [2, 2, 5], list("aaa")).limits).all()
    assert np.isnan(volume_agreement([1], [2], ["a"]).icc.value)
