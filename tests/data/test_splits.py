from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synovia import InputError
from synovia.data.splits import split_conflicts, split_patients


def split(cases, **options):
    options = {"folds": 3, "test_share": 0.2, "seed": 0} | options
    return cases[["patient"]].join(split_patients(cases, sheet=Path("sheet.csv"), **options))


def cohort(rows_per_patient, seed=0):
    random = np.random.default_rng(seed)
    patients = np.repeat([f"p{number}" for number in range(len(rows_per_patient))], rows_per_patient)
    return pd.DataFrame(
        {
            "patient": patients,
            "grade": random.integers(0, 4, len(patients)),
            "diagnosis": random.choice(["RA", "OA", ""], len(patients)),
            "date": pd.Timestamp("2025-01-01") + pd.to_timedelta(random.integers(0, 300, len(patients)), "D"),
        }
    )


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    rows=st.lists(st.integers(1, 6), min_size=14, max_size=60),
    folds=st.integers(1, 6),
    test_share=st.floats(0.01, 0.3),
    external_share=st.floats(0, 0.2),
    seed=st.integers(0, 1000),
)
def test_no_patient_is_in_two_splits_or_two_folds(rows, folds, test_share, external_share, seed):
    cases = cohort(rows, seed)
    options = {"folds": folds, "test_share": test_share, "external_share": external_share, "seed": seed}
    result = split(cases, **options)

    assert (result.groupby("patient")[["split", "fold"]].nunique() == 1).all(axis=None)
    assert (result["split"] == "test").any()
    assert (result.query("split != 'development'")["fold"] == 0).all()
    development = result.query("split == 'development'")
    for fold in range(1, folds + 1):
        assert 0 < (development["fold"] == fold).sum() < len(development)
    shuffled = split(cases.sample(frac=1, random_state=seed), **options)
    pd.testing.assert_frame_equal(shuffled.sort_index(), result)


def test_another_seed_gives_another_split():
    assert not split(cohort([2] * 30), seed=0).equals(split(cohort([2] * 30), seed=1))


def test_the_grading_papers_cohort_is_split_as_in_its_table_3():
    cases = cohort([4] * 312)
    cases["date"] = pd.Timestamp("2025-04-01") + pd.to_timedelta(cases.index // 4, "D")
    result = split(cases, folds=1, test_share=0.15, external_share=0.15)
    assert result.groupby(["split", "fold"])["patient"].nunique().tolist() == [174, 44, 47, 47]
    is_external = result["split"] == "external"
    assert cases["date"][is_external].min() > cases["date"][~is_external].max()


def test_one_date_for_everybody_gives_no_external_cohort():
    cases = cohort([1] * 20).assign(date=pd.Timestamp("2025-01-01"))
    assert "external" not in set(split(cases, external_share=0.2)["split"])


def test_each_grade_is_spread_evenly_over_the_folds():
    cases = pd.DataFrame({"patient": list(map(str, range(80))), "grade": np.arange(80) % 4})
    counts = pd.crosstab(split(cases, folds=4)["fold"], cases["grade"])
    assert (counts == 4).all(axis=None)


def test_the_sheets_own_split_is_kept_and_covers_a_patients_unmarked_rows():
    cases = pd.DataFrame(
        {"patient": list("aabcdef"), "split": ["test", "", "validation", "external", "train", "train", ""]}
    )
    result = split(cases, folds=1)
    assert result["split"].tolist() == ["test", "test", "development", "external", *["development"] * 3]
    assert result["fold"].tolist() == [0, 0, 1, 0, 0, 0, 0]
    assert split(cases, folds=3).query("fold == 1")["patient"].tolist() == ["b"]


def test_with_a_fixed_split_test_grades_move_nobody():
    cases = cohort([2] * 30).assign(split=["test"] * 12 + [""] * 48)
    changed = cases.assign(grade=cases["grade"].where(cases["split"] == "", 3))
    pd.testing.assert_frame_equal(split(cases), split(changed))


@pytest.mark.parametrize(
    ("marks", "added"), [(["test"] * 12 + [""] * 48, "test"), (["train"] * 60, "external")]
)
def test_patients_whom_the_sheet_holds_out_can_be_added_without_moving_anybody(marks, added):
    cases = cohort([2] * 30).assign(split=marks)
    more = cohort([1] * 9).assign(patient=lambda rows: rows["patient"] + "b", split=added)
    extended = split(pd.concat([cases, more], ignore_index=True))
    pd.testing.assert_frame_equal(extended[:60], split(cases))
    assert set(extended["split"][60:]) == {added}


def test_a_sheet_that_holds_everybody_out_is_refused():
    with pytest.raises(InputError, match="leaves 0 to train on"):
        split(cohort([2] * 9).assign(split="test"))


def test_a_patient_marked_twice_is_refused_with_both_rows():
    cases = pd.DataFrame({"patient": list("aba"), "split": ["train", "train", "test"]}, index=[2, 3, 4])
    [problem] = split_conflicts(cases, Path("sheet.csv"))
    assert "'a' is in train (row 2) and test (row 4)" in problem


@pytest.mark.parametrize(("patients", "folds"), [(1, 1), (2, 1), (6, 6)])
def test_too_few_patients_are_refused(patients, folds):
    with pytest.raises(InputError, match="too few"):
        split(cohort([3] * patients), folds=folds)


def test_a_sheet_that_marks_no_test_patient_still_gets_the_full_share():
    cases = cohort([1] * 50).assign(split=["train"] * 39 + ["validation"] * 10 + [""])
    assert (split(cases)["split"] == "test").sum() == 10
