"""Set a run folder up for training: check the study's data, prepare it, split it and record all that."""

import tempfile
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd

from synovia import __version__
from synovia.data.sheets import write_sheet
from synovia.devices import describe_hardware
from synovia.errors import InputError
from synovia.grading import cohort as grading_cohort
from synovia.outputs import make_folder
from synovia.phantom.cohort_files import write_phantoms
from synovia.runs import Layout, Run, write_groups
from synovia.segmentation import cohort as segmentation_cohort
from synovia.settings import Half, Study
from synovia.study import load_study

COHORTS: dict[Half, ModuleType] = {"segmentation": segmentation_cohort, "grading": grading_cohort}
CASE_PREFIX = {"segmentation": "S", "grading": "G"}
RECORDED_PACKAGES = ["torch", "torchvision", "timm", "torchio", "numpy", "pandas", "scikit-learn"]


def open_run(run_dir: str | None, study: str | None, changes: str | Sequence[str] = ()) -> Run:
    """A notebook's way in: prepare ``study`` in ``run_dir``, or without a study, open what is there.

    Without a ``run_dir``, the run goes to a new temporary folder.
    """
    run_dir = run_dir or tempfile.mkdtemp(prefix="synovia-")
    changes = [changes] if isinstance(changes, str) else changes  # papermill's -p gives one string
    return prepare_run(load_study(study, changes), Path(run_dir)) if study else Run(run_dir)


def prepare_run(study: Study, out: Path) -> Run:
    """Make ``out`` ready for training. A half that has trained folds must keep its settings and data."""
    layout = Layout(out)
    earlier = _earlier_run(layout)
    started = {job[0] for job in earlier.study.jobs() if layout.fold(*job).is_trained} if earlier else set()
    if earlier and started:
        _refuse_other_settings(earlier, study, started)

    unfinished = {job[0] for job in study.jobs() if not layout.fold(*job).is_trained}
    for half in unfinished:
        COHORTS[half].check_models(study.half(half))
    record: dict[str, Any] = {
        "finished": False,
        "hardware": describe_hardware(),
        "versions": {"synovia": __version__} | {package: version(package) for package in RECORDED_PACKAGES},
    }
    record = (earlier.record if earlier and not unfinished else record) | {
        "study": study.model_dump(mode="json")
    }
    if not earlier:
        make_folder(layout.path)
        layout.write_record(record)

    cohorts, problems = {}, []
    for half in study.halves:
        settings = study.half(half)
        sheet = settings.sheet or write_phantoms(study, half, layout.phantoms, keep_existing=half in started)
        try:
            cohorts[half], record[half] = COHORTS[half].read_cohort(sheet, settings, study.seed, layout)
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))

    for half, cases in cohorts.items():
        _save_cases(layout, half, cases, must_match=half in started)
    layout.write_record(record)
    return Run(out)


def _earlier_run(layout: Layout) -> Run | None:
    if layout.record_file.exists():
        return Run(layout.path)
    if layout.path.is_dir() and any(layout.path.iterdir()):
        raise InputError(
            f"{layout.path} holds other files and is not a run. Give --out a new or empty folder."
        )
    return None


def _refuse_other_settings(earlier: Run, study: Study, started: set[Half]) -> None:
    def flatten(settings: Study) -> pd.Series:
        tree: dict[str, Any] = {"seed": settings.seed, "phantoms": settings.phantoms.model_dump()}
        # The data is compared by content, and its name only changes the book.
        tree |= {half: settings.half(half).model_dump(exclude={"sheet", "dataset"}) for half in started}
        return pd.json_normalize(tree).iloc[0].map(str)

    changes = [f"it has a {half} half" for half in started if half not in study.halves]
    if not changes:
        before, now = flatten(earlier.study), flatten(study)
        changes = [
            f"{key} was {before.get(key)}, not {now.get(key)}"
            for key in before.index.union(now.index)
            if before.get(key) != now.get(key)
        ]
    if changes:
        raise InputError(
            f"{earlier.path} holds the results of another study: {'; '.join(changes)}. "
            "Choose another --out, or delete that folder."
        )


def _save_cases(layout: Layout, half: Half, cases: pd.DataFrame, *, must_match: bool) -> None:
    """Save the cases under study codes for the book, and apart from them the key to ids and files."""
    cases = cases.rename_axis("row").reset_index()
    cases.insert(0, "case", [f"{CASE_PREFIX[half]}{number:03}" for number in cases.index + 1])
    codes = [f"P{number:03}" for number in pd.factorize(cases["patient"])[0] + 1]
    files = list(cases.filter(like="_file"))
    coded = cases.drop(columns=["row", *files]).assign(patient=codes)

    if must_match:
        trained_on = coded.filter(["patient", "prepared", "split", "fold", "grade"])
        if Run(layout.path).cases(half)[trained_on.columns].to_dict() != trained_on.to_dict():
            raise InputError(
                f"{layout.path} was trained on other {half} data: the sheet or a file has changed since. "
                "Choose another --out, or delete that folder."
            )
    layout.cases_file(half).parent.mkdir(exist_ok=True)
    write_sheet(coded, layout.cases_file(half))
    key = cases.assign(patient_code=codes)[
        ["case", "patient_code", "patient", "row", "split", "fold", *files]
    ]
    write_sheet(key, layout.splits_file(half))
    examples = COHORTS[half].examples(coded.query("split == 'development'"), layout)
    write_groups(examples, layout.examples_file(half))
