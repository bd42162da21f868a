"""Read a grading sheet, and check and prepare every view in it."""

from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from synovia.checks.confounding import early_external, giveaways
from synovia.data.cells import parse_dates, parse_grade
from synovia.data.cohorts import (
    Arrays,
    assign_splits,
    conclude,
    load_prepared,
    prepare_cases,
    read_patients,
    read_study_sheet,
    sheet_facts,
)
from synovia.data.images import read_image
from synovia.data.sheets import Sheet
from synovia.errors import InputError
from synovia.grading.model import assemble_grader
from synovia.grading.planning import choose_aspect, choose_settings, wants_aspect
from synovia.grading.preparation import INPUTS, prepare_view, view_files
from synovia.runs import METADATA_PREFIX, Groups, Layout
from synovia.settings import Grading
from synovia.settings.grading import FEWEST_MASKED, FEWEST_MASKS


def check_models(settings: Grading) -> None:
    """Fetch the pretrained weights and try each backbone now, rather than fail after hours of training."""
    for name in settings.backbones:
        grader = assemble_grader(name, settings, settings.weights, fused=False).eval().requires_grad_(False)
        picture = torch.zeros(1, 3, settings.size, settings.size, dtype=torch.uint8)
        try:
            grader(picture, picture, torch.tensor([False]))
        except (RuntimeError, AssertionError, ValueError) as error:
            raise InputError(
                f"{name} cannot take pictures of size {settings.size} ({error}). Set grading.size to the "
                f"size that it was made for, {grader.backbone.pretrained_cfg['input_size'][-1]}."
            ) from error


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
    cases["grade"] = sheet.parse("grade", parse_grade, problems).astype(float)
    if "date" in sheet.table and settings.external_share:
        cases["date"] = parse_dates(sheet, "date", problems)
    files = view_files(sheet, problems)
    cases = cases.join(files[["doppler", "mask"]].notna().add_prefix("has_"))
    split_problems: list[str] = []  # listed after the files', which are the likelier cause
    assign_splits(cases, sheet, settings, seed, split_problems)
    if settings.auto and "fold" in cases and cases["fold"].any():
        facts["chosen"] = choose_settings(cases.query("split == 'development'")["fold"], settings)
        settings = settings.model_copy(update=facts["chosen"])
    prepare = partial(_prepare, size=settings.size, clean=settings.clean, mask_values=settings.mask_values)
    cases["prepared"] = prepare_cases(sheet, files, prepare, prepare.keywords, layout, problems)
    problems += split_problems
    _review_cohort(cases, sheet, settings, problems)
    conclude(sheet, problems)

    development = cases.query("split == 'development'")
    facts["fused"] = bool(development["has_doppler"].any())
    if wants_aspect(settings) and len(development):
        aspects = [load_prepared(layout, key, ["aspect"])[0] for key in development["prepared"]]
        facts["chosen"]["aspect"] = choose_aspect(aspects)
    cases = cases.astype({"grade": int}).drop(columns="date", errors="ignore")
    return cases.join(files.add_suffix("_file")), facts


def _prepare(grey: Path, doppler: Path | None, mask: Path | None, **options: Any) -> Arrays:
    """A view, and its screens in grey before cleaning, which could crop a compressed copy otherwise."""
    read = cache(read_image)
    arrays = prepare_view(grey, doppler, mask, read=read, **options)
    for name, path in ("grey", grey), ("doppler", doppler):
        if path:
            pixels = read(path).pixels
            arrays[f"{name}_screen"] = pixels if pixels.ndim == 2 else pixels[..., 1].copy()
    return arrays


def _review_cohort(cases: pd.DataFrame, sheet: Sheet, settings: Grading, problems: list[str]) -> None:
    """Check the cohort as a whole. Held-out grades are not looked at, so that they inform no choice."""
    sheet.notices.extend(
        f"{sheet.path}: 'metadata' names '{name}', but there is no such column, so it is left out. "
        "Add the column, or take it out of grading.metadata."
        for name in settings.metadata
        if name not in sheet.table
    )
    if "fold" not in cases or not cases["fold"].any():
        return
    development = cases.query("split == 'development'")
    if development["grade"].notna().all() and development["grade"].nunique() < 2:
        problems.append(
            f"{sheet.path}: every view to train on has the same grade. Add views of other grades."
        )
    development = development.dropna(subset=["grade", "has_doppler"]).astype({"grade": int})
    sheet.notices.extend(giveaways(development, sheet.path))
    if "date" in sheet.table:
        doubts: list[str] = []
        dates = parse_dates(sheet, "date", doubts)
        sheet.notices.extend([] if doubts else early_external(cases, dates, sheet.path))


def grey_alone(fused: bool, *, has_doppler: bool) -> list[str]:
    """A warning if only one of a trained model and its new views has Doppler."""
    if fused == has_doppler:
        return []
    lacking = "views have" if fused else "model was trained on"
    fix = " If a sheet names some, head their column 'doppler'." if fused else ""
    return [f"The {lacking} no Doppler pictures, so the grades rest on grey-scale alone.{fix}"]


def feasible(settings: Grading, cases: pd.DataFrame) -> Grading:
    """The settings without the experiments that these cases have no data for."""
    development = cases.query("split == 'development'")
    groups = cases.query("split != 'external'").groupby(["split", "fold"])
    metadata = development.filter(regex=f"^{METADATA_PREFIX}")
    possible = {
        "compare_inputs": settings.compare_inputs and bool(groups["has_doppler"].any().all()),
        "lesion_crop": settings.lesion_crop and bool(development["has_mask"].any()),
        "outline": settings.outline and _has_enough_masks(development),
        "metadata": [name.removeprefix(METADATA_PREFIX) for name in metadata if any(metadata[name])],
    }
    return settings.model_copy(update=possible)


def _has_enough_masks(development: pd.DataFrame) -> bool:
    """Whether every fold can learn to outline from its training views."""
    masked = development[development["has_mask"].astype(bool)]
    taught = (masked[masked["fold"] != fold] for fold in set(development["fold"]) - {0})
    return all(len(each) >= FEWEST_MASKS and each["patient"].nunique() >= FEWEST_MASKED for each in taught)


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
        names = [*INPUTS, "aspect", "width_mm"]
        grey, doppler, has_doppler, aspect, width_mm = load_prepared(layout, case.prepared, names)
        pictures[case.case] = {"grey": grey.transpose(1, 2, 0), "aspect": aspect, "width_mm": width_mm}
        if has_doppler:
            pictures[case.case]["doppler"] = doppler.transpose(1, 2, 0)
    return pictures
