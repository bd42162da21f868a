"""``synovia densify``: dense masks to review, with a sheet and a study file that run them."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import yaml

from synovia.data.cells import parse_split
from synovia.data.sheets import Sheet, tidy_heading, write_sheet
from synovia.errors import InputError
from synovia.outputs import claim_outputs
from synovia.phantom.cohort_files import write_phantoms
from synovia.progress import console
from synovia.runs import Layout
from synovia.segmentation.cohort import read_cohort, read_segmentation_sheet
from synovia.segmentation.densify.filling import Densifier
from synovia.segmentation.densify.origins import Origins
from synovia.settings import Study

SHEET_NAME = "volumes.csv"
STUDY_HEADER = """\
# Written by 'synovia densify'. Between their drawn frames, this study's masks are model-labelled.
# Look through the pictures in review/, correct what is wrong in masks/, and then: synovia run study.yml
"""


def densify_study(study: Study, out: Path, *, overwrite: bool = False) -> Path:
    """Fill in the study's sparse masks into ``out``, and return the study file that runs them."""
    if not study.segmentation:
        raise InputError("The study has no masks to fill in. Add a 'segmentation' section with a sheet.")
    settings, out = study.segmentation.model_copy(update={"densify": True}), out.resolve()
    sheet_file, study_file = out / SHEET_NAME, out / "study.yml"
    if not (path := settings.sheet):
        claim_outputs([out / "phantoms"], inputs=[], overwrite=overwrite)
        path = write_phantoms(study, "segmentation", out / "phantoms")

    console.print("Checking the data")
    with TemporaryDirectory(prefix="synovia-") as scratch:
        cases, facts = read_cohort(path, settings, study.seed, Layout(scratch))
    if not facts["sparse_rows"]:
        raise InputError(
            f"{path}: no mask is sparse, so there is nothing to fill in. Use 'synovia run', or if some "
            "frames were not outlined, list those that were in a column labelled_frames."
        )
    for notice in facts["notices"]:
        console.print(f"Warning: {notice}")

    densifier, sheet = (
        Densifier(cases, facts, settings, study.seed, out),
        read_segmentation_sheet(path, settings),
    )
    files = sheet.table.filter(["image", "mask", "complete_mask", "doppler"])
    inputs = [path, *(sheet.file(text) for text in files.to_numpy().ravel() if text)]
    if study_file.is_file() and not study_file.read_bytes().startswith(STUDY_HEADER.encode()):
        inputs.append(study_file)  # the user's own, and perhaps the one being run
    outputs = [sheet_file, study_file, densifier.record, *densifier.mask_files(), *densifier.review_files()]
    claim_outputs(outputs, inputs=inputs, overwrite=overwrite)

    origins = densifier.write()
    write_sheet(_dense_sheet(sheet, files, densifier, origins), sheet_file)
    study_file.write_bytes((STUDY_HEADER + _study_text(study)).encode())
    console.print(f"The masks are model-labelled: look through {densifier.review} before you train on them.")
    return study_file


def _dense_sheet(sheet: Sheet, files: pd.DataFrame, densifier: Densifier, origins: Origins) -> pd.DataFrame:
    """The user's sheet under its own headings, with the new masks and every patient's split written in."""

    def from_out(path: Path) -> str:
        is_same_drive = path.anchor == densifier.folder.anchor
        return Path(os.path.relpath(path, densifier.folder) if is_same_drive else path).as_posix()

    cases, table = densifier.cases, sheet.original.copy()
    blank = pd.Series("", cases.index)
    drawn = pd.Series([", ".join(map(str, origin.drawn)) for origin in origins.masks.values()], cases.index)
    typed = sheet.table.get("labelled_frames", blank)
    stated = sheet.table.get("split", blank).map(parse_split)
    validates = cases["patient"].isin(cases["patient"][stated == "validation"])
    changes = dict(files.map(lambda text: text and from_out(sheet.file(text))).items()) | {
        "mask": densifier.mask_files().map(from_out),
        "split": cases["split"].replace("development", "train").mask(validates, "validation"),
        "labelled_frames": typed.where(typed != "", drawn),
        "mask_origin": drawn.map(lambda frames: "model-labelled" if frames else "as given"),
    }
    headings = {tidy_heading(heading): heading for heading in table.columns}
    for name, cells in changes.items():
        table[headings.get(tidy_heading(densifier.settings.columns.get(name, name)), name)] = cells
    return table


def _study_text(study: Study) -> str:
    tree = study.model_dump(mode="json", exclude={"phantoms"})
    tree["segmentation"]["sheet"] = SHEET_NAME
    if not (study.grading and study.grading.sheet):  # built-in phantoms never join a study that names a sheet
        del tree["grading"]
    return yaml.safe_dump(tree, sort_keys=False, allow_unicode=True, default_flow_style=None)
