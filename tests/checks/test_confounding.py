from pathlib import Path

import numpy as np
import pandas as pd

from synovia.checks.confounding import early_external, giveaways

SHEET = Path("a.csv")


def cohort(patients, seed=0, views=6):
    """Grades, vendors and Doppler all go by patient, which would fool a test that counted views."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "patient": range(patients),
            "grade": random.integers(4, size=patients),
            "vendor": random.choice(list("ABC"), patients),
            "has_doppler": random.random(patients) < 0.7,
        }
    )
    return table.loc[table.index.repeat(views)].reset_index(drop=True)


def test_chance_seldom_raises_a_warning():
    assert sum(len(giveaways(cohort(1 + seed, seed), SHEET)) for seed in range(30)) <= 1


def test_a_vendor_that_scanned_the_sick_is_named():
    cases = cohort(24)
    cases["vendor"] = np.where(cases["grade"] >= 2, "GE", "Esaote")
    [warning] = giveaways(cases, SHEET)
    assert "the vendor gives the grade away" in warning
    assert "100% of" in warning
    assert "grade 2 or more" in warning


def test_doppler_left_out_for_each_patients_healthy_joint_is_found():
    cases = cohort(16, views=4).assign(grade=[0, 1, 2, 3] * 16)
    [warning] = giveaways(cases.assign(has_doppler=cases["grade"] > 0), SHEET)
    assert "the absence of Doppler" in warning


def test_a_sure_but_slight_link_is_let_pass():
    cases = pd.DataFrame({"patient": range(1000), "vendor": ["A"] * 500 + ["B"] * 500, "has_doppler": True})
    assert not giveaways(cases.assign(grade=np.repeat([0, 1, 0, 1], [300, 200, 200, 300])), SHEET)


def test_an_external_test_must_come_later():
    cases = pd.DataFrame({"patient": list("aabc"), "split": ["development"] * 2 + ["external"] * 2})
    dates = pd.to_datetime(pd.Series(["2024-03-01", "2025-01-01", "2024-06-01", "2024-02-01"]))
    assert "1 of its patients (row 3)" in early_external(cases, dates, SHEET)[0]
    assert not early_external(cases[:3], dates[:3], SHEET)
