"""Score a sheet of reference and predicted grades."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from synovia.data.cells import parse_grade
from synovia.data.cohorts import read_patients
from synovia.data.sheets import Sheet, read_sheet
from synovia.errors import InputError, raise_problems, suggest
from synovia.grading.intervals import score_estimates
from synovia.grading.metrics import PROBABILITIES
from synovia.scoring.results import Scores
from synovia.stats import FEWEST_TO_RESAMPLE

REQUIRED = ["patient", "grade", "predicted"]


def score_grades(path: Path, columns: Mapping[str, str]) -> Scores:
    """The book's scores and intervals. ``columns`` maps our name for a column to the sheet's own heading."""
    names = [*REQUIRED, *PROBABILITIES]
    raise_problems(
        [
            f"--column names '{name}', which is not read. {suggest(name, names)}"
            for name in columns
            if name not in names
        ]
    )
    try:
        sheet = read_sheet(path, required=REQUIRED, optional=PROBABILITIES, columns=columns)
    except InputError as error:
        raise InputError(
            f"{error}\nThe sheet needs the columns patient, grade and predicted. "
            "For a heading of your own, add an option such as --column 'patient=Study ID'."
        ) from error
    problems: list[str] = []
    cases = read_patients(sheet, problems)
    for name in ("grade", "predicted"):
        cases[name] = sheet.parse(name, parse_grade, problems)
    cases = cases.join(_read_probabilities(sheet, problems))
    raise_problems(problems)

    estimates, patients, notes = score_estimates(cases), cases["patient"].nunique(), []
    if np.isnan(estimates["kappa_quadratic"].value):
        notes.append("kappa_quadratic is undefined, since both columns hold one grade throughout.")
    if patients < FEWEST_TO_RESAMPLE:
        notes.append(f"Intervals need at least {FEWEST_TO_RESAMPLE} patients.")
    elif not all(estimate.has_interval for estimate in estimates.values()):
        notes.append(
            "A score has no interval if resampling patients never moves it, or often leaves it undefined."
        )
    return Scores(estimates, {"n_rows": len(cases), "n_patients": patients}, notes=notes)


def _read_probabilities(sheet: Sheet, problems: list[str]) -> pd.DataFrame:
    """The columns ``p0`` to ``p3``, or none if the sheet has none."""
    present = [name for name in PROBABILITIES if name in sheet.table and sheet.table[name].any()]
    table = pd.DataFrame({name: sheet.parse(name, _parse_share, problems) for name in present}, dtype=float)
    if present and present != PROBABILITIES:
        problems.append(
            f"{sheet.path} has {', '.join(present)}, but the AUC needs p0, p1, p2 and p3. "
            "Add the others, or delete these."
        )
    elif present:
        totals = table.dropna().sum(axis="columns")
        problems += [
            f"{sheet.path}, row {row}: p0 to p3 add up to {total:.3g}, but must add up to 1. Correct the row."
            for row, total in totals[(totals - 1).abs() > 0.021].items()  # four roundings to two decimals
        ]
    return table


def _parse_share(text: str) -> float:
    try:
        share = float(text.replace(",", ".").removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = np.nan
    if not 0 <= share <= 1:
        raise ValueError("must be a probability from 0 to 1. Correct the cell.")
    return share
