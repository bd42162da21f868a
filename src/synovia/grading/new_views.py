"""Grade new views with a run's model: ``synovia grade``."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from synovia.data.sheets import Sheet, read_sheet, write_sheet
from synovia.errors import InputError, raise_problems
from synovia.grading.metrics import PROBABILITIES, prediction_table
from synovia.grading.prediction import FoldGraders
from synovia.grading.preparation import INPUTS, prepare_view, view_files
from synovia.outputs import claim_outputs
from synovia.progress import console
from synovia.runs import Run


def grade_sheet(run: Run, path: Path, out: Path, *, overwrite: bool = False) -> pd.DataFrame:
    """Write the sheet's rows to ``out`` with ``predicted`` and ``p0`` to ``p3``, and return that table."""
    run.require("grading")
    settings = run.study.grading_settings
    if out.suffix.lower() != ".csv":
        raise InputError(f"{out}: the grades are written as CSV. Give --out a name that ends in .csv.")
    sheet = _read_new_views(path, settings.columns)
    problems = [
        f"{path} already has a column '{heading}', which the result needs. Rename or delete it."
        for heading in sheet.original
        if heading.strip().lower() in {"predicted", *PROBABILITIES}
    ]
    files = view_files(sheet, problems)
    raise_problems(problems)
    claim_outputs([out], inputs=[path], overwrite=overwrite)
    if run.record["grading"]["fused"] != files["doppler"].notna().any():
        lacking = "sheet names" if run.record["grading"]["fused"] else "model was trained on"
        console.print(f"The {lacking} no Doppler pictures, so the grades rest on grey-scale alone.")

    def views() -> Iterable[list[np.ndarray]]:
        for row, grey, doppler, _ in files.itertuples():
            try:
                view = prepare_view(
                    grey, None if pd.isna(doppler) else doppler, size=settings.size, clean=settings.clean
                )
            except InputError as error:
                problems.append(f"{path}, row {row}: {error}")
            else:
                yield [view[name] for name in INPUTS]

    probabilities = FoldGraders(run, run.best_model("grading")).probabilities(views()).mean(axis=0)
    raise_problems(problems)
    graded = sheet.original.join(
        prediction_table(probabilities.astype(float).round(6)).set_index(files.index)
    )
    write_sheet(graded, out)
    return graded


def _read_new_views(path: Path, columns: dict[str, str]) -> Sheet:
    """Take the study's own headings where the new sheet has them, and otherwise the standard ones."""
    read = partial(read_sheet, path, required=["grey"], optional=["doppler"])
    for names in (("grey", "doppler"), ("grey",), ("doppler",)):
        with suppress(InputError):
            return read(columns={name: columns[name] for name in names if name in columns})
    return read()
