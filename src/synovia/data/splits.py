"""Share patients out among the folds and the test sets. A patient's cases always stay together."""

from pathlib import Path

import numpy as np
import pandas as pd

from synovia.errors import InputError

SINGLE_SPLIT_VALIDATION_SHARE = 0.2
HELD_OUT = ["test", "external"]


def split_conflicts(cases: pd.DataFrame, sheet: Path) -> list[str]:
    """A problem for each patient whose rows name more than one ``split``."""
    stated = _stated(cases).drop_duplicates()
    problems = []
    for patient, splits in stated[stated.duplicated("patient", keep=False)].groupby("patient")["split"]:
        places = " and ".join(f"{name} (row {row})" for row, name in splits.items())
        problems.append(
            f"{sheet}: patient {patient!r} is in {places}. Give all of a patient's rows one split."
        )
    return problems


def split_patients(
    cases: pd.DataFrame, *, sheet: Path, folds: int, test_share: float, external_share: float = 0, seed: int
) -> pd.DataFrame:
    """Give each case a ``split`` (development, test or external) and the ``fold`` that validates on it, or 0.

    ``cases`` has ``patient`` and perhaps ``split``, ``date``, ``diagnosis`` and ``grade``; its index is
    the sheet's row numbers. What the sheet's ``split`` says is kept, with its validation patients as fold 1.
    The order of the rows does not matter, once there are no ``split_conflicts``.
    """
    random = np.random.default_rng(seed)
    stated = _stated(cases).drop_duplicates("patient").set_index("patient")["split"].astype(object)
    # Those whom the sheet holds out draw no lots, so that adding or removing one moves nobody else.
    held_out = stated[stated.isin(HELD_OUT)]
    dealt = _stratified_order(cases[~cases["patient"].isin(held_out.index)], random)
    role = stated.reindex(dealt.append(held_out.index), fill_value="")

    if "date" in cases and stated.empty:
        role[_latest(cases, round(external_share * len(role)))] = "external"
    if not (role == "test").any():
        unmarked = role.index[role == ""]
        wanted = max(1, round(test_share * len(dealt)))
        candidates = unmarked if len(unmarked) >= wanted else role.index[role.isin(["", "train"])]
        role[_spread(candidates, wanted, random)] = "test"

    fold = pd.Series(0, index=role.index)
    fold[role == "validation"] = 1
    free = role.index[role.isin(["", "train"])]
    open_folds = np.arange(2 if fold.any() else 1, folds + 1)
    development = len(free) + int(fold.sum())
    if development < max(2, folds) or len(free) < max(1, len(open_folds)) or not (role == "test").any():
        raise InputError(
            f"{sheet}: {len(role)} patient(s) are too few for a test set and {folds} fold(s), which leaves "
            f"{len(free)} to train on. Add patients, mark fewer in 'split', or lower folds or test_share."
        )
    if folds > 1:
        fold[free] = np.resize(random.permutation(open_folds), len(free))
    elif len(open_folds):
        fold[_spread(free, max(1, round(SINGLE_SPLIT_VALIDATION_SHARE * len(free))), random)] = 1

    split = role.where(role.isin(HELD_OUT), "development")
    return pd.DataFrame({"split": cases["patient"].map(split), "fold": cases["patient"].map(fold)})


def _stated(cases: pd.DataFrame) -> pd.DataFrame:
    """The ``patient`` and ``split`` of the rows in which the sheet gives one."""
    stated = cases.reindex(columns=["patient", "split"], fill_value="").dropna()
    return stated[stated["split"] != ""]


def _stratified_order(cases: pd.DataFrame, random: np.random.Generator) -> pd.Index:
    """Shuffle the patients, then bring like ones together, so that every n-th makes a balanced sample."""
    by_patient = cases.groupby("patient")
    strata = pd.DataFrame(index=by_patient.size().index)
    if "diagnosis" in cases:
        strata["diagnosis"] = by_patient["diagnosis"].min().str.casefold()
    if "grade" in cases:
        strata["grade"] = by_patient["grade"].mean().astype(float).round()
    strata["lot"] = random.random(len(strata))
    return strata.sort_values(list(strata.columns)).index


def _latest(cases: pd.DataFrame, count: int) -> pd.Index:
    """Up to ``count`` patients who were first seen later than all the others."""
    first_seen = cases.groupby("patient")["date"].min().dropna().sort_values(ascending=False)
    if len(first_seen) <= count:
        return first_seen.index[:0]
    return first_seen.index[first_seen > first_seen.iloc[count]]


def _spread(patients: pd.Index, count: int, random: np.random.Generator) -> pd.Index:
    """Pick ``count`` patients at even steps from a random start."""
    count = min(count, len(patients))
    return patients[((np.arange(count) + random.random()) * len(patients) / max(count, 1)).astype(int)]
