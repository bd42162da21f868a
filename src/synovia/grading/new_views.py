"""Grade new views with a run's model: ``synovia grade``."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from synovia.data.reading import collecting
from synovia.data.sheets import Sheet, read_sheet, tidy_heading, write_sheet
from synovia.errors import InputError, raise_problems
from synovia.grading.calibration import CALIBRATED, COVERAGE, fewest_patients
from synovia.grading.cohort import grey_alone
from synovia.grading.confidence import COLUMNS, Confidence, describe_flags
from synovia.grading.metrics import PROBABILITIES, prediction_table
from synovia.grading.prediction import BATCH_SIZE, FoldGraders
from synovia.grading.preparation import INPUTS, prepare_view, view_files
from synovia.outputs import claim_outputs, writing
from synovia.pictures import contact_sheet, outlined, spotlight
from synovia.progress import console
from synovia.runs import Run

SHEET_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods"}
RESULTS = ["predicted", *PROBABILITIES, *COLUMNS]
MOST_LISTED = 10  # views, on the screen


def attention_folder(out: Path) -> Path:
    return out.with_name(f"{out.stem}-attention")


def grade_views(
    run: Run,
    given: Sequence[Path],
    out: Path,
    *,
    doppler: Path | None = None,
    coverage: float = COVERAGE,
    attention: bool = True,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Grade one sheet, or grey-scale pictures. Write a row for each to ``out``, and return that table.

    A view that cannot be read keeps its row, without a grade, and is raised when the others are done.
    """
    run.require("grading")
    if out.suffix.lower() != ".csv":
        raise InputError(f"{out}: the grades are written as CSV. Give --out a name that ends in .csv.")
    if not 0.5 <= coverage < 1:
        raise InputError(f"--coverage is {coverage:g}, but must be a share from 0.5 to under 1, such as 0.9.")
    problems: list[str] = []
    table, files = _list_views(given, doppler, run.study.grading_settings.columns, problems)
    files["picture"] = [
        attention_folder(out) / f"{row}-{grey.stem[:80]}.png" for row, grey in files["grey"].items()
    ]
    inputs = [*given, *files["grey"], *files["doppler"].dropna()]
    claim_outputs([out, *(files["picture"] if attention else [])], inputs=inputs, overwrite=overwrite)
    if len(files):
        for notice in grey_alone(run.record["grading"]["fused"], has_doppler=files["doppler"].notna().any()):
            console.print(notice)

    model = run.best_model("grading")
    graders, confidence = FoldGraders(run, model), Confidence.load(run.confidence_file("grading", model))
    results = []
    for start in range(0, len(files), BATCH_SIZE):
        views = _prepare(run, files.iloc[start : start + BATCH_SIZE], problems)
        if not views:
            continue
        arrays = [[view[name] for name in INPUTS] for view in views.values()]
        by_fold = graders.probabilities(arrays)
        grades = prediction_table(by_fold.mean(axis=0).astype(float).round(6))
        if confidence:
            predicted = grades["predicted"].to_numpy()
            grades = grades.join(confidence.assess(by_fold, predicted, graders.textures(arrays), coverage))
        results.append(grades.set_axis(list(views)))
        if attention:
            for row, maps in zip(views, graders.explain(arrays, grades["predicted"]), strict=True):
                _draw(views[row], maps, results[-1].loc[row], files.loc[row, "picture"])

    if results:
        graded = pd.concat(results)
        table = table.join(graded.astype(dict.fromkeys(graded.select_dtypes("int"), "Int64")))
        write_sheet(table, out)
        for row, result in graded.iterrows() if len(graded) <= MOST_LISTED else []:
            console.print(f"{files.loc[row, 'grey']}: {' '.join(_in_words(result))}")
        for caveat in _caveats(run, confidence, graded, coverage):
            console.print(caveat)
        if problems:
            console.print(f"Wrote {table['predicted'].count()} of {len(table)} grades to {out}.")
    raise_problems(problems)
    return table


def _list_views(
    given: Sequence[Path], doppler: Path | None, columns: dict[str, str], problems: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The user's rows, and for those whose files exist, ``grey``, ``doppler`` and ``place`` for messages."""
    is_sheet = any(path.suffix.lower() in SHEET_SUFFIXES for path in given)
    if is_sheet and len(given) > 1:
        raise InputError("Name either one sheet or some pictures. Grade several sheets one at a time.")
    if doppler and (is_sheet or len(given) > 1):
        raise InputError(
            "--doppler goes with one picture. For more, use a sheet with columns grey and doppler."
        )
    if folders := [path for path in given if path.is_dir()]:
        raise InputError(
            f"{folders[0]} is a folder, which could hold Doppler pictures and masks too. Name its grey-scale "
            f"pictures, as in {folders[0] / '*.png'}, or list them in a sheet under the heading grey."
        )
    if not is_sheet:
        files = pd.DataFrame({"grey": given, "doppler": doppler}, index=range(2, len(given) + 2))
        return files.dropna(axis="columns").map(str), files.assign(place="")

    sheet = _read_new_views(given[0], columns)
    if taken := [heading for heading in sheet.original if heading.strip().lower() in RESULTS]:
        raise InputError(
            f"{sheet.path} already has a column that the result needs: {', '.join(taken)}. "
            "Rename or delete it, or name the sheet that holds no results."
        )
    files = view_files(sheet, problems)
    if "doppler" in sheet.table:  # a grade without the picture that the row names would pass for one with it
        files = files[files["doppler"].notna() | (sheet.table["doppler"][files.index] == "")]
    return sheet.original, files.assign(place=[f"{sheet.path}, row {row}: " for row in files.index])


def _read_new_views(path: Path, columns: dict[str, str]) -> Sheet:
    """Take the study's own headings where the new sheet has them, and otherwise the standard ones."""
    own = {name: tidy_heading(heading) for name, heading in columns.items() if name in ("grey", "doppler")}
    found = read_sheet(path, required=[], optional=["grey", "doppler", *own.values()]).table
    own = {name: heading for name, heading in own.items() if heading in found}
    if "grey" not in own and "grey" not in found:
        as_in_study = f" or '{columns['grey']}', as in the study" if "grey" in columns else ""
        raise InputError(
            f"{path}: no column is headed 'grey'{as_in_study}. "
            "Give that heading to the column that names the grey-scale pictures."
        )
    return read_sheet(path, required=["grey"], optional=["doppler"], columns=own)


def _prepare(run: Run, files: pd.DataFrame, problems: list[str]) -> dict[int, dict[str, np.ndarray]]:
    settings, views = run.study.grading_settings, {}
    for view in files.itertuples():
        faults: list[str] = []
        with collecting(view.grey, faults):
            doppler = None if pd.isna(view.doppler) else view.doppler
            prepared = prepare_view(view.grey, doppler, size=settings.size, clean=settings.clean)
            if not np.ptp(prepared["grey"], axis=(1, 2)).any():
                raise InputError(f"{view.grey} is blank, so there is nothing to grade. Export it again.")
            views[view.Index] = prepared
        problems += [view.place + fault for fault in faults]
    return views


def _in_words(result: pd.Series) -> list[str]:
    """A view's grade, and any reason to doubt it."""
    grade = int(result["predicted"])
    if "grade_range" not in result:
        return [f"Grade {grade}, with an uncalibrated probability of {result[PROBABILITIES[grade]]:.2f}."]
    doubts = {"unfamiliar": "Unlike the training pictures.", "folds_disagree": "The folds disagree."}
    return [
        f"Grade {grade}, with probability {result[CALIBRATED[grade]]:.2f}; "
        f"{100 * result['range_coverage']:g}% range {result['grade_range']}.",
        *(words for flag, words in doubts.items() if result.dropna().get(flag)),
    ]


def _caveats(run: Run, confidence: Confidence | None, graded: pd.DataFrame, coverage: float) -> list[str]:
    if not confidence:
        return [
            f"{run.path} holds no calibration, so the grades have no ranges or flags. To add them, delete "
            "its grading/*/test.csv and repeat its 'synovia run' command; nothing is retrained."
        ]
    caveats = describe_flags(graded)
    if np.isinf(confidence.range_limit(coverage)):
        caveats.append(
            f"Every range is 0 to 3: a narrower {100 * coverage:g}% range takes at least "
            f"{fewest_patients(coverage)} validation patients, and the run has fewer."
        )
    if graded["unfamiliar"].isna().any():
        caveats.append("The run has too few patients to tell whether a picture is unlike its own.")
    return caveats


def _draw(view: dict[str, np.ndarray], maps: np.ndarray, result: pd.Series, path: Path) -> None:
    """Each picture as the model saw it, beside its attention."""
    panels, aspect = [], float(view["aspect"])
    for name, key, heat in zip(
        ("Grey-scale", "Doppler"), INPUTS[: 1 + int(view["has_doppler"])], maps, strict=False
    ):
        picture = view[key].transpose(1, 2, 0)
        lit = spotlight(picture, heat / (maps.max() or 1))
        panels += [(name, outlined(picture, aspect=aspect, side=384))]
        panels += [(f"Attention: {heat.sum():.0%} of all", outlined(lit, aspect=aspect, side=384))]
    title = " ".join([*_in_words(result), "For research only."])
    with writing(path):
        contact_sheet(panels, columns=2, title=title).save(path, compress_level=1)
