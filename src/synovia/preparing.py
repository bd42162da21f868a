"""Set a run folder up for training: check the study's data, prepare it, split it and record all that."""

import tempfile
from collections.abc import Collection, Sequence
from importlib.metadata import version
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd

from synovia import __version__
from synovia.checks.contact_sheets import write_contact_sheets
from synovia.checks.listing import raise_together
from synovia.data.sheets import write_sheet
from synovia.devices import describe_hardware
from synovia.errors import InputError
from synovia.grading import cohort as grading_cohort
from synovia.outputs import make_folder
from synovia.phantom.cohort_files import write_phantoms
from synovia.progress import console
from synovia.runs import METADATA_PREFIX, Layout, Run, write_groups
from synovia.segmentation import cohort as segmentation_cohort
from synovia.segmentation.densify.completing import complete_cohort
from synovia.settings import HALVES, Half, Study
from synovia.study import load_study
from synovia.variants import Variant

COHORTS: dict[Half, ModuleType] = {"segmentation": segmentation_cohort, "grading": grading_cohort}
CASE_PREFIX = {"segmentation": "S", "grading": "G"}
RECORDED_PACKAGES = ["torch", "torchvision", "timm", "torchio", "numpy", "pandas", "scikit-learn"]

# Settings that leave every trained fold as it is: data goes by content, and the rest add or drop models.
FREE_TO_CHANGE = {
    "sheet", "dataset", "networks", "feature_sizes", "windows", "backbones", "ordinal_weights",
    "compare_inputs", "lesion_crop", "metadata", "experiment_folds",
}  # fmt: skip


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
    started = {half for half in HALVES if layout.trained_models(half)}
    if earlier and started:
        _refuse_other_settings(earlier, study, started)
    for half in study.halves:
        if not set(study.models(half)) <= layout.trained_models(half):
            COHORTS[half].check_models(study.half(half))

    record: dict[str, Any] = {
        "finished": False,
        "hardware": describe_hardware(),
        "versions": {"synovia": __version__} | {package: version(package) for package in RECORDED_PACKAGES},
        "study": study.model_dump(mode="json"),
    }
    if not earlier:
        make_folder(layout.path)
        layout.write_record(record)

    study, cohorts = read_cohorts(study, layout, keep_phantoms=started)
    for half, (cases, facts) in cohorts.items():
        describe_cohort(half, cases, facts)
    for half, (cases, facts) in cohorts.items():
        if half == "segmentation":
            cases, facts = complete_cohort(cases, facts, study, layout)
        save_cases(layout, half, cases, must_match=half in started)
        record[half] = {name: fact for name, fact in facts.items() if name != "notices"}  # they name files
    if earlier and all(layout.fold(*job).is_trained for job in study.jobs()):
        record |= {key: earlier.record[key] for key in ("hardware", "versions")}
        record["finished"] = earlier.record["finished"] and earlier.study.jobs() == study.jobs()
    layout.write_record(record | {"study": study.model_dump(mode="json")})
    return Run(out)


def read_cohorts(
    study: Study, layout: Layout, keep_phantoms: Collection[Half] = ()
) -> tuple[Study, dict[Half, tuple[pd.DataFrame, dict[str, Any]]]]:
    """Check and prepare each half's cases, and raise every problem at once.

    Returns the study without the experiments that its data cannot support, and each half's cases and facts.
    """
    cohorts, errors = {}, []
    for half in study.halves:
        settings = study.half(half)
        sheet = settings.sheet or write_phantoms(
            study, half, layout.phantoms, keep_existing=half in keep_phantoms
        )
        try:
            cohorts[half] = COHORTS[half].read_cohort(sheet, settings, study.seed, layout)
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
        console.print(f"    chosen from the data: {', '.join(f'{name} {chosen[name]}' for name in chosen)}")
    for notice in facts["notices"]:
        console.print(f"Warning: {notice}")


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
        tree |= {half: settings.half(half).model_dump(exclude=FREE_TO_CHANGE) for half in started}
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


def save_cases(layout: Layout, half: Half, cases: pd.DataFrame, *, must_match: bool) -> None:
    """Save the cases under study codes for the book, and apart from them the key to ids and files."""
    cases = cases.rename_axis("row").reset_index()
    cases.insert(0, "case", [f"{CASE_PREFIX[half]}{number:03}" for number in cases.index + 1])
    codes = [f"P{number:03}" for number in pd.factorize(cases["patient"])[0] + 1]
    files = list(cases.filter(regex=f"^(?!{METADATA_PREFIX}).*_file$"))
    coded = cases.drop(columns=["row", *files]).assign(patient=codes)

    if must_match:
        columns = "^(patient|prepared|split|fold|grade)$"
        if any(Variant.parse(model).experiment == "metadata" for model in layout.trained_models(half)):
            columns += f"|^{METADATA_PREFIX}"
        trained_on = Run(layout.path).cases(half).filter(regex=columns).fillna("")
        if trained_on.to_dict() != coded.filter(regex=columns).to_dict():
            raise InputError(
                f"{layout.path} was trained on other {half} data: the sheet, a file or "
                "'metadata' has changed since. "
                "Choose another --out, or delete that folder."
            )
    layout.cases_file(half).parent.mkdir(exist_ok=True)
    write_sheet(coded, layout.cases_file(half))
    key = cases.assign(patient_code=codes)[
        ["case", "patient_code", "patient", "row", "split", "fold", *files]
    ]
    write_sheet(key, layout.splits_file(half))
    write_contact_sheets(half, cases.set_index("row"), layout, layout.review)
    examples = COHORTS[half].examples(coded.query("split == 'development'"), layout)
    write_groups(examples, layout.examples_file(half))
