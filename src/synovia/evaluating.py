"""Score a finished run's models on a new cohort, in a folder of its own, without training."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from synovia.checks.listing import describe_rows
from synovia.data.cells import bare_spelling
from synovia.data.cohorts import ALL_HELD_OUT, SCAN_COLUMNS, TRAITS, input_hashes, load_fingerprint
from synovia.data.duplicates import Fingerprint, find_repeats
from synovia.data.sheets import read_sheet
from synovia.errors import InputError, raise_problems
from synovia.grading import cohort as grading
from synovia.grading.confidence import describe_flags
from synovia.outputs import make_folder
from synovia.pipeline import OF_TEST_CASES, score_and_analyse
from synovia.preparing import describe_cohort, save_cases
from synovia.progress import console
from synovia.runs import FoldFiles, Layout, Run
from synovia.segmentation import cohort as segmentation
from synovia.segmentation.preparation import Grid
from synovia.settings import HALVES, Half, Study
from synovia.study import change_study
from synovia.variants import Variant

# What describes a cohort's files. Every other setting is part of the trained models.
DATA_SETTINGS = {
    "dataset",
    "columns",
    "mask_values",
    "segment",
    "spacing_mm",
    "sweep_axis",
    "beam_axis",
    "tolerance_mm",
}


class Evaluation(Run):
    """A new cohort's folder while it is being scored, with the weights of the run that was trained."""

    def __init__(self, path: Path, trained: Run) -> None:
        super().__init__(path)
        self.trained = trained

    def fold(self, half: Half, model: str, fold: int) -> FoldFiles:
        return self.trained.fold(half, model, fold)

    def confidence_file(self, half: Half, model: str) -> Path:
        return self.trained.confidence_file(half, model)


def evaluate_run(trained: Run, sheet: Path, out: Path, changes: Sequence[str] = ()) -> Run:
    """Score every case of ``sheet`` as a test case. ``changes`` describe its files, as ``--set`` does."""
    trained.require(trained.study.halves[0])
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not empty. Give --out a new or empty folder.")
    half, study = _study_of(trained, sheet.resolve(), changes)
    make_folder(out)
    try:
        _prepare(trained, study, half, sheet, Layout(out))
        score_and_analyse(Evaluation(out, trained), OF_TEST_CASES)
    except BaseException:  # all of it can be made again, and the folder was empty
        for made in out.iterdir():
            shutil.rmtree(made) if made.is_dir() else made.unlink()
        raise
    run = Run(out)
    if half == "grading":
        for line in describe_flags(run.test(half).loc[lambda rows: rows["model"] == run.best_model(half)]):
            console.print(line)
    return run


def _study_of(trained: Run, sheet: Path, changes: Sequence[str]) -> tuple[Half, Study]:
    """The half that the sheet is for, and the study with that half alone, pointed at the sheet."""
    keys = [change.partition("=")[0].strip() for change in changes]
    raise_problems(
        [
            f"--set {key}: the models are trained, so only show_scans and what describes the new files "
            f"can be set, as in grading.dataset=NAME: {', '.join(sorted(DATA_SETTINGS))}."
            for key in keys
            if key != "show_scans" and not DATA_SETTINGS & set(key.split(".")[1:2])
        ]
    )
    halves = [half for half in trained.study.halves if any(key.startswith(half) for key in keys)]
    refusals = []
    for half in halves or trained.study.halves:
        tree: dict[str, Any] = (
            trained.study.model_dump(mode="json")
            | dict.fromkeys(set(HALVES) - {half})
            | {"show_scans": False}
        )
        unread = set(tree[half].get("metadata", [])) - set(TRAITS)
        tree[half] |= _evaluated_models(trained, half) | {"sheet": sheet, "dataset": "the new cohort"}
        # The study's own headings where the new sheet has them, and otherwise the standard ones.
        tree[half]["columns"] = {
            name: heading
            for name, heading in tree[half]["columns"].items()
            if name not in unread and _has_column(sheet, heading)
        }
        study = change_study(tree, changes)
        try:
            read_sheet(sheet, required=SCAN_COLUMNS[half][:1], columns=study.half(half).columns)
        except InputError as error:
            refusals.append(str(error))
        else:
            return half, study
    raise InputError("\n".join(dict.fromkeys(refusals)))


def _has_column(sheet: Path, heading: str) -> bool:
    try:
        read_sheet(sheet, required=["column"], columns={"column": heading})
    except InputError:
        return False
    return True


def _evaluated_models(trained: Run, half: Half) -> dict[str, Any]:
    """Settings that keep the main models and the chosen one, and turn everything else off."""
    off: dict[str, Any] = (
        {"feature_sizes": [], "windows": [], "densify": False}
        if half == "segmentation"
        else {"ordinal_weights": [], "compare_inputs": False, "lesion_crop": False, "metadata": []}
    )
    best = Variant.parse(trained.best_model(half))
    if half == "grading":
        off["outline"] = best.experiment == "outline"
    return off | {f"{key}s": [value] for key, value in best.changes.items()}


def _prepare(trained: Run, study: Study, half: Half, sheet: Path, layout: Layout) -> None:
    if half == "segmentation":
        settings = study.segmentation_settings.model_copy(update=ALL_HELD_OUT)
        grid = Grid.of(settings, trained.record[half]["orientation"])
        cases, facts = segmentation.read_cohort(sheet, settings, study.seed, layout, grid)
    else:
        cases, facts = grading.read_cohort(
            sheet, study.grading_settings.model_copy(update=ALL_HELD_OUT), study.seed, layout
        )
        facts["fused"] = trained.record[half]["fused"]
        facts["notices"] += grading.grey_alone(facts["fused"], has_doppler=cases["has_doppler"].any())
    facts["notices"] += _refuse_trained_scans(trained, half, cases, sheet, layout)
    facts["known_patients"], notices = _known_patients(trained, half, cases, sheet)
    facts["notices"] += notices
    describe_cohort(half, cases, facts)
    del facts["notices"]  # they name files, so they stay out of the record
    save_cases(layout, half, cases.join(input_hashes(layout, half)))
    for job in study.jobs():  # the book tells from these which model was chosen
        layout.fold(*job).folder.mkdir(parents=True)
        shutil.copy(trained.fold(*job).history, layout.fold(*job).history)
    made_with = trained.environments(half)[0]
    record = {key: made_with[key] for key in ("hardware", "versions")} | {half: facts, "finished": False}
    layout.write_record(record | {"study": study.model_dump(mode="json"), "trained_on": trained.source(half)})


def _refuse_trained_scans(
    trained: Run, half: Half, cases: pd.DataFrame, sheet: Path, layout: Layout
) -> list[str]:
    """Refuse scans that the models were trained on, also as changed copies. Warn if that cannot be known."""
    development = trained.cases(half).query("split == 'development'")
    is_cached = development["prepared"].map(lambda key: trained.prepared_file(key).exists())
    old, new = _fingerprints(trained, half, development[is_cached]), _fingerprints(layout, half, cases)
    rows = set(cases.index[cases["prepared"].isin(development["prepared"])])
    for group in find_repeats([each for _, each in [*old, *new]]):
        if min(group) < len(old):
            rows |= {new[position - len(old)][0] for position in group if position >= len(old)}
    if rows:
        raise InputError(
            f"{sheet}, {describe_rows(rows)}: the models were trained on these scans, "
            "so scoring them would flatter the models. Delete those rows."
        )
    if is_cached.all():
        return []
    return [
        f"{trained.cache} lacks scans that the models were trained on, so copies of those in {sheet} would "
        "go unnoticed. To restore them, repeat that run's 'synovia run' command; nothing is retrained."
    ]


def _fingerprints(layout: Layout, half: Half, cases: pd.DataFrame) -> list[tuple[int, Fingerprint]]:
    """Each scan's fingerprint, beside its case's index."""
    return [
        (case.Index, load_fingerprint(layout, case.prepared, column, f"{case.prepared} {column}"))
        for case in cases.itertuples()
        for column in SCAN_COLUMNS[half]
        if column != "doppler" or case.has_doppler
    ]


def _known_patients(
    trained: Run, half: Half, cases: pd.DataFrame, sheet: Path
) -> tuple[int | None, list[str]]:
    """How many ids were in training, if that can be told. It only warns, since ids recur across clinics."""
    key_file = trained.splits_file(half)
    if not key_file.exists():  # a run is sent to another clinic without its key
        return None, [f"{key_file} is missing, so no id in {sheet} is checked against training."]
    key = read_sheet(key_file, required=["patient", "split"]).table
    trained_on = key.query("split == 'development'")["patient"]
    known = cases["patient"].map(bare_spelling).isin(trained_on.map(bare_spelling))
    if not known.any():
        return 0, []
    return cases.loc[known, "patient"].nunique(), [
        f"{sheet}, {describe_rows(cases.index[known])}: the patient's id was also in training. "
        "If these are the same people, their scores are too high: delete those rows."
    ]
