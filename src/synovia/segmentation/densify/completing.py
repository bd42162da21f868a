"""Fill in a run's sparse masks before it trains, and save what the book shows of that."""

from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from synovia.data.cohorts import input_hashes, load_prepared
from synovia.data.sheets import write_sheet
from synovia.outputs import make_folder
from synovia.progress import console
from synovia.runs import Groups, Layout, write_groups, write_table
from synovia.segmentation.cohort import crop_notices, read_cohort, widest_frame
from synovia.segmentation.densify.filling import Densifier
from synovia.segmentation.densify.origins import origin_of
from synovia.segmentation.densify.sweeps import Sweep
from synovia.segmentation.preparation import Grid
from synovia.settings import Segmentation, Study

CASES_SHOWN, FRAMES_SHOWN, LONGEST_SIDE = 2, 4, 256


def complete_cohort(
    cases: pd.DataFrame, facts: dict[str, Any], study: Study, layout: Layout
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Give ``read_cohort``'s sparse cases dense masks in ``layout.dense``. Rows, splits and folds stay."""
    settings = study.segmentation_settings
    if facts["sparse_rows"]:
        densifier = Densifier(cases, facts, settings, study.seed, layout.dense)
        # A folder for each set of inputs, so that a study that returns to earlier ones finds the same masks.
        taught_by = replace(densifier, cases=cases.query("split == 'development'")).fingerprint()
        densifier = replace(densifier, folder=layout.dense / taught_by[:12] / densifier.fingerprint()[:12])
        cases, facts = _dense_cohort(densifier, layout)

    table = layout.table_file("segmentation", "densifying")
    pictures = layout.pictures_file("segmentation", "densifying")
    coded = cases.assign(case=[f"S{number + 1:03}" for number in range(len(cases))])
    filled = coded[coded["labelled_frames"] != ""]
    if len(filled):
        make_folder(table.parent)
        write_groups(_pictures(filled, settings, Grid.of(settings, facts["orientation"])), pictures)
        write_table(_scores(filled, layout), table)
    else:
        pictures.unlink(missing_ok=True)
        table.unlink(missing_ok=True)
    return cases, facts


def _dense_cohort(densifier: Densifier, layout: Layout) -> tuple[pd.DataFrame, dict[str, Any]]:
    cases, facts = densifier.cases, densifier.facts
    if origins := densifier.finished():
        console.print("Using the masks that were filled in before")
    else:
        console.print(f"Filling in the frames that nobody outlined, into {densifier.folder}")
        for folder in (densifier.masks, densifier.review):
            make_folder(folder)
        others = (replace(densifier, folder=folder) for folder in densifier.folder.parent.iterdir())
        finished = [other for other in others if other.finished()]
        origins = densifier.write(max(finished, key=lambda other: other.record.stat().st_mtime, default=None))
        console.print(f"  These masks are model-labelled: look through {densifier.review}")

    masks = [densifier.masks / name for name in origins.masks]
    sheet = densifier.folder / "volumes.csv"
    rows = cases[["patient", "split"]].assign(image=cases["image_file"], mask=masks, source=facts["source"])
    write_sheet(rows, sheet)
    settings = densifier.settings.model_copy(update={"columns": {}, "auto": []})  # the choices are made
    dense, _ = read_cohort(sheet, settings, densifier.seed, layout)
    dense = dense.join(input_hashes(layout, "segmentation")).set_axis(cases.index)
    cases = cases.rename(columns={name: f"drawn_{name}" for name in ("mask_file", "mask_sha256")})
    cases = cases.assign(**dense[["prepared", "mask_file", "mask_sha256", "reference_mm3", "cropped_share"]])
    for notice in crop_notices(cases, "With the masks filled in"):
        console.print(f"Warning: {notice}")
    return cases, facts | {"sparse_rows": []}


def _scores(filled: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """A row per filled case: its ``frames``, how many were ``drawn``, and Dice as ``<method>_<frames>``."""
    rows = []
    for case in filled.itertuples():
        (areas,) = load_prepared(layout, case.prepared, ["areas"])
        counts = {"case": case.case, "frames": len(areas), "drawn": len(case.labelled_frames.split())}
        rows.append(counts | (origin.scores if (origin := origin_of(case.mask_file)) else {}))
    return pd.DataFrame(rows)


def _pictures(filled: pd.DataFrame, settings: Segmentation, grid: Grid) -> Groups:
    """For the first filled scan of a few patients, development ones if there are any."""
    development = filled.query("split == 'development'")
    shown = (development if len(development) else filled).drop_duplicates("patient").head(CASES_SHOWN)
    return {case.case: _sparse_and_dense(Sweep.read(case, settings, grid)) for case in shown.itertuples()}


def _sparse_and_dense(sweep: Sweep) -> dict[str, np.ndarray]:
    """``image`` and ``mask`` (shown, rows, columns) of the frames ``numbers``, around the largest outline
    that the model made; and ``across_image`` and ``across_mask`` (rows, frames), a cut along the sweep.
    """
    step = ceil(max(sweep.image.shape[1:]) / LONGEST_SIDE)
    image, mask = sweep.image[:, ::step, ::step], sweep.mask[:, ::step, ::step]
    is_drawn = np.isin(np.arange(len(mask)), sweep.drawn)
    widest = np.where(is_drawn, -1, mask.sum(axis=(1, 2))).argmax()
    start = max((frame for frame in sweep.drawn if frame < widest), default=0)
    stop = min((frame for frame in sweep.drawn if frame > widest), default=len(mask) - 1)
    numbers = np.unique(np.linspace(start, stop, FRAMES_SHOWN).round().astype(int))

    across = widest_frame(image=image.transpose(2, 1, 0), reference=mask.transpose(2, 1, 0))
    frame_mm, row_mm, column_mm = sweep.grid.steps_mm(sweep.scan)
    return {
        "numbers": numbers,
        "is_drawn": is_drawn,
        "image": image[numbers],
        "mask": mask[numbers],
        "aspect": np.array(sweep.aspect),
        "width_mm": sweep.image.shape[2] * column_mm,
        "across_image": across["image"],
        "across_mask": across["reference"],
        "across_aspect": np.nan_to_num(step * row_mm / frame_mm, nan=len(mask) / mask.shape[1]),
        "across_width_mm": len(mask) * frame_mm,
    }
