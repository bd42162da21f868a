"""Warn of a grading cohort whose make-up would flatter the grader."""

from pathlib import Path

import numpy as np
import pandas as pd

from synovia.checks.listing import describe_rows

FALSE_ALARM_RATE = 0.005  # for each trait
SMALLEST_GAP = 0.3  # between two groups' shares of high grades; less is not worth a warning
_DRAWS = 2000
_MOST_GROUPS = 12


def giveaways(development: pd.DataFrame, sheet: Path) -> list[str]:
    """A warning if the vendor, or the absence of a Doppler picture, tells much about the grade."""
    doppler = development["has_doppler"].map({True: "with Doppler", False: "without Doppler"})
    traits = {"the absence of Doppler": doppler}
    if "vendor" in development:
        vendor = development["vendor"]
        traits["the vendor"] = ("from '" + vendor + "'").where(vendor != "", "with no vendor given")
    return [
        f"{sheet}: {name} gives the grade away. Among the development patients, {finding}. The grader could "
        "learn that instead of the disease. Add views that even this out, or name it as a limitation."
        for name, trait in traits.items()
        if (finding := _strongest_link(trait, development["grade"], development["patient"]))
    ]


def early_external(cases: pd.DataFrame, dates: pd.Series, sheet: Path) -> list[str]:
    """A warning if an external patient was first seen no later than a development patient."""
    first_seen = dates.groupby(cases["patient"]).transform("min")
    latest = first_seen[cases["split"] == "development"].max()
    early = cases[(cases["split"] == "external") & (first_seen <= latest)]
    if early.empty:
        return []
    return [
        f"{sheet}: the external test is not later in time: {early['patient'].nunique()} of its patients "
        f"({describe_rows(early.index)}) came no later than the last development patient. "
        "Correct 'split' or 'date', or do not report it as a temporal validation."
    ]


def _strongest_link(trait: pd.Series, grade: pd.Series, patient: pd.Series) -> str | None:
    """Describe the group and the cut of the grades that go together most, if beyond chance and large."""
    groups = trait.value_counts().index[:_MOST_GROUPS]
    cuts = np.unique(grade)[1:]
    if len(groups) < 2 or not len(cuts):
        return None
    member = trait.to_numpy()[:, None] == groups.to_numpy()  # (views, groups)
    is_high = grade.to_numpy()[:, None] >= cuts  # (views, cuts)
    strength, by_chance = _covariance_test(member, is_high, pd.factorize(patient, sort=True)[0])

    inside = np.array([is_high[views].mean(axis=0) for views in member.T])
    outside = np.array([is_high[~views].mean(axis=0) for views in member.T])
    strength[abs(inside - outside) < SMALLEST_GAP] = 0
    group, cut = np.unravel_index(strength.argmax(), strength.shape)
    if np.mean(by_chance >= strength.max() - 1e-9) > FALSE_ALARM_RATE:
        return None
    return (
        f"{inside[group, cut]:.0%} of the {member[:, group].sum()} views {groups[group]} are of grade "
        f"{cuts[cut]} or more, against {outside[group, cut]:.0%} of the others"
    )


def _covariance_test(x: np.ndarray, y: np.ndarray, patient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How strongly ``x`` (views, X) goes with ``y`` (views, Y): (X, Y), and its maximum by chance (draws,).

    A patient's views are alike, so patients count, each once. The covariance has a part between patients,
    which chance would deal out anew, and a part within each, to which chance would give either sign.
    """

    def means(values: np.ndarray) -> np.ndarray:
        return pd.DataFrame(values.reshape(len(values), -1)).groupby(patient).mean().to_numpy()

    mean_x, mean_y = means(x), means(y)
    within = means((x - mean_x[patient])[:, :, None] * (y - mean_y[patient])[:, None, :])  # (patients, X·Y)
    centred_x = (mean_x - mean_x.mean(axis=0)).T
    random = np.random.default_rng(0)
    by_chance = np.array(
        [
            (centred_x @ mean_y[random.permutation(len(mean_y))]).ravel()
            + (2.0 * random.integers(2, size=len(within)) - 1) @ within
            for _ in range(_DRAWS)
        ]
    )
    spread = np.maximum(by_chance.std(axis=0), 1e-6)
    found = ((centred_x @ mean_y).ravel() + within.sum(axis=0)) / spread
    return abs(found).reshape(x.shape[1], -1), abs(by_chance / spread).max(axis=1)
