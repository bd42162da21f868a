"""Set a run folder up for training: check the study's data, prepare it, split it and record all that."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from synovia.checks.contact_sheets import write_contact_sheets
from synovia.checks.listing import raise_together
from synovia.data.cohorts import SCAN_COLUMNS, input_hashes
from synovia.data.sheets import write_sheet
from synovia.environment import describe_environment
from synovia.errors import InputError
from synovia.fingerprints import list_results
from synovia.grading import cohort as grading_cohort
from synovia.locks import waiting_for
from synovia.outputs import PARTIAL, make_folder
from synovia.phantom.cohort_files import provide_phantoms
from synovia.progress import console
from synovia.runs import METADATA_PREFIX, PHANTOMS, Layout, Run, write_groups, write_table
from synovia.segmentation import cohort as segmentation_cohort
from synovia.segmentation.densify.completing import complete_cohort
from synovia.settings import HALVES, Half, Study
from synovia.study import load_study
from synovia.superseding import adopt_study

COHORTS: dict[Half, ModuleType] = {"segmentation": segmentation_cohort, "grading": grading_cohort}
CASE_PREFIX = {"segmentation": "S", "grading": "G"}
_PATHS = f"^(?!{METADATA_PREFIX}).*_file$"
_OF_FILES = f"^(?!{METADATA_PREFIX}).*_(file|sha256)$"

Cohorts = dict[Half, tuple[pd.DataFrame, dict[str, Any]]]  # each half's cases and facts


def open_run(run_dir: str | None, study: str | None, changes: str | Sequence[str] = ()) -> Run:
    """A notebook's way in: prepare ``study`` in ``run_dir``, or without a study, open what is there.

    Without a ``run_dir``, the run goes to a new temporary folder.
    """
    run_dir = run_dir or tempfile.mkdtemp(prefix="synovia-")
    changes = [changes] if isinstance(changes, str) else changes  # papermill's -p gives one string
    return prepare_run(load_study(study, changes), Path(run_dir)) if study else Run(run_dir)


def claim_folder(out: Path) -> Layout:
    """Make the run folder, unless it holds something else."""
    layout = Layout(out)
    found = {path for path in layout.path.glob("*") if not path.name.startswith(PARTIAL)}
    if layout.record_file not in found and found - {layout.director_lock, layout.record_lock}:
        raise InputError(
            f"{layout.path} holds other files and is not a run. Give --out a new or empty folder."
        )
    if layout.record_file in found and Run(out).trained_on:
        raise InputError(f"{layout.path} holds an evaluation. Give --out a new or empty folder.")
    make_folder(layout.path)
    return layout


def prepare_run(study: Study, out: Path) -> Run:
    """Make ``out`` ready for training. Results that still fit the study stay, and others are moved aside."""
    layout = claim_folder(out)
    with waiting_for(layout.record_lock, "preparing the run"):
        if not layout.record_file.exists():
            layout.write_record(
                {"finished": False, **describe_environment(), "study": study.model_dump(mode="json")}
            )
        earlier = Run(out)
        undecided = [half for half in study.halves if "backbones" in study.half(half).auto]
        _check_models(earlier, study, [half for half in study.halves if half not in undecided])
        study, cohorts = read_cohorts(study, layout)
        _check_models(earlier, study, undecided)
        _refuse_another_study(earlier, study, cohorts)
        for half, (cases, facts) in cohorts.items():
            describe_cohort(half, cases, facts)
        if study.segmentation:
            cohorts["segmentation"] = complete_cohort(*cohorts["segmentation"], study, layout)
        _record(earlier, study, cohorts)
        run = Run(out)
        for half, (cases, _) in cohorts.items():
            save_cases(layout, half, cases)
            _recode_validation(run, half)
        return run


def read_cohorts(study: Study, layout: Layout) -> tuple[Study, Cohorts]:
    """Check and prepare each half's cases, and raise every problem at once.

    Returns the study without the experiments that its data cannot support, and each half's cases and facts.
    """
    cohorts, errors = {}, []
    for half in study.halves:
        settings = study.half(half)
        sheet = settings.sheet or provide_phantoms(study, half, layout.phantoms)
        try:
            cases, facts = COHORTS[half].read_cohort(sheet, settings, study.seed, layout)
            cohorts[half] = cases.join(input_hashes(layout, half)), facts
        except InputError as error:
            errors.append(error)
    raise_together(errors)
    for half, (_, facts) in cohorts.items():
        study = study.model_copy(update={half: study.half(half).model_copy(update=facts.get("chosen"))})
    if study.grading:
        study = study.model_copy(
            update={"grading": grading_cohort.feasible(study.grading, cohorts["grading"][0])}
        )
    return study, cohorts


def describe_cohort(half: Half, cases: pd.DataFrame, facts: dict[str, Any]) -> None:
    """Say what was understood, since a column under a heading of the user's own is easily missed."""
    doppler = f", {cases['has_doppler'].sum()} with Doppler" if "has_doppler" in cases else ""
    origin = "as the sheet's split column says" if facts["split_from_sheet"] else "split by the seed"
    patients = cases.groupby("split")["patient"].nunique()
    origin = origin if "development" in patients else "all held out"
    console.print(f"  {half}: {len(cases)} cases from {facts['source']}{doppler}")
    console.print(f"    patients, {origin}: {', '.join(f'{n} {split}' for split, n in patients.items())}")
    if chosen := facts.get("chosen"):
        choices = (f"{name} {_as_typed(value)}" for name, value in chosen.items())
        console.print(f"    chosen from the data: {'; '.join(choices)}")
    for notice in facts["notices"]:
        console.print(f"Warning: {notice}")


def _as_typed(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def save_cases(layout: Layout, half: Half, cases: pd.DataFrame) -> None:
    """Save the cases under study codes for the book, and apart from them the key to ids and files."""
    coded = _coded(half, cases)
    private = list(coded.filter(regex=_OF_FILES))
    layout.cases_file(half).parent.mkdir(exist_ok=True)
    write_sheet(coded.drop(columns=private), layout.cases_file(half))
    key = coded.assign(patient_code=coded["patient"], patient=cases["patient"].to_numpy(), row=cases.index)
    write_sheet(
        key[["case", "patient_code", "patient", "row", "split", "fold", *private]], layout.splits_file(half)
    )
    write_contact_sheets(half, cases, layout, layout.review)
    examples = COHORTS[half].examples(coded.query("split == 'development'"), layout)
    write_groups(examples, layout.examples_file(half))


def _coded(half: Half, cases: pd.DataFrame) -> pd.DataFrame:
    coded = cases.reset_index(drop=True)
    coded.insert(0, "case", [f"{CASE_PREFIX[half]}{number:03}" for number in coded.index + 1])
    return coded.assign(patient=[f"P{number:03}" for number in pd.factorize(coded["patient"])[0] + 1])


def _check_models(earlier: Run, study: Study, halves: list[Half]) -> None:
    for half in halves:
        is_same = getattr(earlier.study, half) == study.half(half)
        if not (is_same and set(study.models(half)) <= earlier.trained_models(half)):
            COHORTS[half].check_models(study.half(half))


def _refuse_another_study(earlier: Run, study: Study, cohorts: Cohorts) -> None:
    """With no scan in common nothing could be reused, so --out is likelier wrong than the study changed."""
    trained = [half for half in HALVES if earlier.trained_models(half)]
    shared = [half for half in trained if half in cohorts]
    if trained and not (
        shared and all(_shares_scans(earlier, study, half, cohorts[half][0]) for half in shared)
    ):
        raise InputError(
            f"{earlier.path} holds the results of another study, on other scans ({' and '.join(trained)}). "
            "Choose another --out, or delete that folder."
        )


def _shares_scans(earlier: Run, study: Study, half: Half, cases: pd.DataFrame) -> bool:
    if not study.half(half).sheet and half in earlier.record and earlier.source(half) == PHANTOMS:
        return True  # any change to their settings draws them all anew
    if not earlier.splits_file(half).exists():
        return True
    scans = f"{SCAN_COLUMNS[half][0]}_sha256"
    key = pd.read_csv(earlier.splits_file(half), dtype=str)
    return scans not in key or bool(cases[scans].isin(key[scans]).any())


def _record(earlier: Run, study: Study, cohorts: Cohorts) -> None:
    """Record the study with its fingerprints, and keep in place only the results that have them."""
    facts = {
        half: {name: fact for name, fact in found.items() if name != "notices"}  # they name files
        for half, (_, found) in cohorts.items()
    }
    named_by_content = {
        half: (_coded(half, cases.drop(columns=list(cases.filter(regex=_PATHS)))), facts[half])
        for half, (cases, _) in cohorts.items()
    }
    study = Study.model_validate(study.model_dump(mode="json"))  # as it will be read back
    adopt_study(earlier, study, facts, list_results(earlier, study, named_by_content))


def _recode_validation(run: Run, half: Half) -> None:
    """A held-out row that comes or goes shifts the study codes of cases that are trained on already."""
    for model in run.study.all_models(half):
        cases = run.cases_for(half, model)
        for fold in run.study.folds(half, model):
            if (files := run.fold(half, model, fold)).is_trained:
                rows = pd.read_csv(files.validation, dtype=str, keep_default_na=False)
                codes = np.resize(cases["case"][cases["fold"] == fold], len(rows))  # once for each checkpoint
                if (rows["case"] != codes).any():
                    write_table(rows.assign(case=codes), files.validation)
