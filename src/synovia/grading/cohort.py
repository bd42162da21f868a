"""Read a grading sheet, and check and prepare every view in it."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from synovia.data.cells import parse_dates, parse_grade
from synovia.data.cohorts import load_prepared, prepare_cases, read_patients, read_study_sheet, sheet_facts
from synovia.data.splits import split_patients
from synovia.errors import InputError
from synovia.grading.model import build_backbone
from synovia.grading.preparation import INPUTS, prepare_view, view_files
from synovia.runs import Layout
from synovia.settings import Grading


def check_models(settings: Grading) -> None:
    """Fetch the pretrained weights now, rather than fail after hours of other training."""
    for name in settings.backbones:
        build_backbone(name, settings.weights)


def read_cohort(
    path: Path, settings: Grading, seed: int, layout: Layout
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return a row per view, with its split, and the facts that prediction and the book need."""
    sheet = read_study_sheet(
        path, settings, required=["patient", "grey", "grade"], optional=["doppler", "date"]
    )
    facts = sheet_facts(sheet, settings.dataset)
    problems: list[str] = []
    cases = read_patients(sheet, problems)
    cases["grade"] = sheet.parse("grade", parse_grade, problems)
    if "date" in sheet.table and settings.external_share:
        cases["date"] = parse_dates(sheet, "date", problems)
    files = view_files(sheet, problems)
    prepare = partial(prepare_view, size=settings.size)
    cases["prepared"] = prepare_cases(sheet, files, prepare, settings.size, layout, problems)
    cases = cases.astype({"grade": int}).assign(has_doppler=files["doppler"].notna())

    cases[["split", "fold"]] = split_patients(
        cases,
        sheet=path,
        folds=settings.folds,
        test_share=settings.test_share,
        external_share=settings.external_share,
        seed=seed,
    )
    development = cases.query("split == 'development'")
    if development["grade"].nunique() < 2:
        raise InputError(f"{path}: every view to train on has the same grade. Add views of other grades.")
    facts["fused"] = bool(development["has_doppler"].any())
    return cases.drop(columns="date", errors="ignore").join(files.add_suffix("_file")), facts


def examples(cases: pd.DataFrame, layout: Layout) -> dict[str, dict[str, np.ndarray]]:
    """The first two views of each grade."""
    pictures = {}
    for case in cases.groupby("grade").head(2).sort_values("grade", kind="stable").itertuples():
        grey, doppler, has_doppler, aspect = load_prepared(layout, case.prepared, [*INPUTS, "aspect"])
        pictures[case.case] = {"grey": grey.transpose(1, 2, 0), "aspect": aspect}
        if has_doppler:
            pictures[case.case]["doppler"] = doppler.transpose(1, 2, 0)
    return pictures
