import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import cohen_kappa_score

from synovia.grading.readers.scores import changes


def readings(patients, grades, given, seconds=10.0):
    return pd.DataFrame({"patient": patients, "grade": grades, "given": given, "seconds": seconds})


@pytest.mark.parametrize("copies", [1, 5])
def test_the_test_is_mcnemars_on_patients_however_many_views_each_repeats(copies):
    # Help mends 8 patients, spoils 2 and leaves 4 as they were.
    alone = readings(range(14), 1, [0] * 8 + [1] * 6)
    helped = readings(range(14), 1, [1] * 8 + [0] * 2 + [1] * 4)
    accuracy = changes(pd.concat([alone] * copies), pd.concat([helped] * copies))["accuracy"]
    assert (accuracy.alone, accuracy.helped, accuracy.gap.value) == pytest.approx((6 / 14, 12 / 14, 6 / 14))
    assert accuracy.p == pytest.approx(binomtest(8, 10).pvalue, abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_changes_match_scikit_learn_and_are_symmetric(seed):
    rng = np.random.default_rng(seed)
    patients, grades = rng.integers(9, size=40), rng.integers(4, size=40)
    alone, helped = (readings(patients, grades, rng.integers(4, size=40), rng.random(40)) for _ in range(2))
    found, reverse = changes(alone, helped), changes(helped, alone)
    kappas = [cohen_kappa_score(grades, rows["given"], weights="quadratic") for rows in (alone, helped)]
    assert [found["kappa_quadratic"].alone, found["kappa_quadratic"].helped] == pytest.approx(kappas)
    assert found["seconds"].helped == pytest.approx(helped["seconds"].mean())
    for name, change in found.items():
        assert change.gap.value == pytest.approx(change.helped - change.alone)
        assert (change.p, change.gap.low) == pytest.approx((reverse[name].p, -reverse[name].gap.high))


def test_no_change_has_p_of_one():
    same = readings(range(8), [0, 1, 2, 3] * 2, [0, 1, 1, 3] * 2)
    assert {change.p for change in changes(same, same).values()} == {1}
