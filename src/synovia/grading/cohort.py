"""Read a grading sheet, and check and prepare every view in it."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from synovia.data.cells import parse_dates, parse_grade
from synovia.data.cohorts import (
    load_prepared,
    prepare_cases,
    read_patients,
    read_study_sheet,
    sheet_facts,
    split_cases,
)
from synovia.data.sheets import Sheet
from synovia.errors import InputError
from synovia.grading.model import build_backbone
from synovia.grading.preparation import INPUTS, prepare_view, view_files
from synovia.runs import METADATA_PREFIX, Groups, Layout
from synovia.settings import Grading


def check_models(settings: Grading) -> None:
    """Fetch the pretrained weights now, rather than fail after hours of other training."""
    for name in settings.backbones:
        build_backbone(name, settings.weights, settings.size)


def read_cohort(
    path: Path, settings: Grading, seed: int, layout: Layout
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return a row per view, with its split, and the facts that prediction and the book need."""
    optional = ["doppler", "mask", "date", "reader_*", *settings.metadata]
    sheet = read_study_sheet(path, settings, required=["patient", "grey", "grade"], optional=optional)
    facts = sheet_facts(sheet, settings.dataset)
    problems: list[str] = []
    cases = read_patients(sheet, problems).join(_reader_grades(sheet, problems))
    cases = cases.join(sheet.table.filter(settings.metadata).add_prefix(METADATA_PREFIX))
    cases["grade"] = sheet.parse("grade", parse_grade, problems)
    if "date" in sheet.table and settings.external_share:
        cases["date"] = parse_dates(sheet, "date", problems)
    files = view_files(sheet, problems)
    prepare = partial(prepare_view, size=settings.size, clean=settings.clean)
    cases["prepared"] = prepare_cases(sheet, files, prepare, prepare.keywords, layout, problems)
    split_cases(cases, sheet, settings, seed, problems)
    cases = cases.astype({"grade": int}).assign(
        has_doppler=files["doppler"].notna(), has_mask=files["mask"].notna()
    )

    development = cases.query("split == 'development'")
    if development["grade"].nunique() < 2:
        raise InputError(f"{path}: every view to train on has the same grade. Add views of other grades.")
    facts["fused"] = bool(development["has_doppler"].any())
    return cases.drop(columns="date", errors="ignore").join(files.add_suffix("_file")), facts


def feasible(settings: Grading, cases: pd.DataFrame) -> Grading:
    """The settings without the experiments that these cases have no data for."""
    development = cases.query("split == 'development'")
    groups = cases.query("split != 'external'").groupby(["split", "fold"])
    metadata = development.filter(regex=f"^{METADATA_PREFIX}")
    possible = {
        "compare_inputs": settings.compare_inputs and bool(groups["has_doppler"].any().all()),
        "lesion_crop": settings.lesion_crop and bool(development["has_mask"].any()),
        "metadata": [name.removeprefix(METADATA_PREFIX) for name in metadata if any(metadata[name])],
    }
    return settings.model_copy(update=possible)


def _reader_grades(sheet: Sheet, problems: list[str]) -> pd.DataFrame:
    """The ``reader_*`` columns, numbered, since their headings can name people."""
    grades = {
        f"reader_{number}": sheet.parse(name, lambda text: parse_grade(text) if text else None, problems)
        for number, name in enumerate(sheet.table.filter(regex="^reader_"), start=1)
    }
    return pd.DataFrame(grades, index=sheet.table.index, dtype="Int64")


def examples(cases: pd.DataFrame, layout: Layout) -> Groups:
    """The first two views of each grade."""
    pictures = {}
    for case in cases.groupby("grade").head(2).sort_values("grade", kind="stable").itertuples():
        grey, doppler, has_doppler, aspect = load_prepared(layout, case.prepared, [*INPUTS, "aspect"])
        pictures[case.case] = {"grey": grey.transpose(1, 2, 0), "aspect": aspect}
        if has_doppler:
            pictures[case.case]["doppler"] = doppler.transpose(1, 2, 0)
    return pictures
