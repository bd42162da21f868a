"""Fill in a run's sparse masks before it trains, and save what the book shows of that."""

import shutil
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from synovia.data.cohorts import load_prepared
from synovia.data.sheets import write_sheet
from synovia.errors import InputError
from synovia.outputs import make_folder
from synovia.progress import console
from synovia.runs import Groups, Layout, write_groups, write_table
from synovia.segmentation.cohort import crop_notices, read_cohort, widest_frame
from synovia.segmentation.densify.filling import Densifier
from synovia.segmentation.densify.origins import origin_of, read_origins
from synovia.segmentation.densify.sweeps import Sweep
from synovia.segmentation.preparation import Grid
from synovia.settings import Segmentation, Study

CASES_SHOWN, FRAMES_SHOWN, LONGEST_SIDE = 2, 4, 256


def complete_cohort(
    cases: pd.DataFrame, facts: dict[str, Any], study: Study, layout: Layout
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Give ``read_cohort``'s sparse cases dense masks in ``layout.dense``. Rows, splits and folds stay."""
    settings = study.segmentation_settings
    has_trained = bool(layout.trained_models("segmentation"))
    if facts["sparse_rows"]:
        densifier = Densifier(cases, facts, settings, study.seed, layout.dense)
        cases, facts = _dense_cohort(densifier, layout, has_trained=has_trained)

    table = layout.table_file("segmentation", "densifying")
    # Evidence stays with the networks that were trained on it, even if these cases are about to be refused.
    if (cases["labelled_frames"] != "").any() and not (has_trained and table.exists()):
        coded = cases.assign(case=[f"S{number + 1:03}" for number in range(len(cases))])
        filled = coded[coded["labelled_frames"] != ""]
        make_folder(table.parent)
        pictures = _pictures(filled, settings, Grid.of(settings, facts["orientation"]))
        write_groups(pictures, layout.pictures_file("segmentation", "densifying"))
        write_table(_scores(filled, layout), table)
    return cases, facts


def _dense_cohort(
    densifier: Densifier, layout: Layout, *, has_trained: bool
) -> tuple[pd.DataFrame, dict[str, Any]]:
    cases, facts = densifier.cases, densifier.facts
    origins = read_origins(densifier.masks)
    is_current = origins is not None and origins.fingerprint == densifier.fingerprint()
    if origins and not is_current and has_trained:
        raise InputError(
            f"{layout.path} was trained on other segmentation data: the sheet or a file has changed since "
            "its sparse masks were filled in. Choose another --out, or delete that folder."
        )
    if origins and is_current and all((densifier.masks / name).exists() for name in origins.masks):
        console.print("Using the masks that were filled in before")
    else:
        console.print(f"Filling in the frames that nobody outlined, into {layout.dense}")
        shutil.rmtree(layout.dense, ignore_errors=True)
        for folder in (densifier.masks, densifier.review):
            make_folder(folder)
        origins = densifier.write()
        console.print(f"  These masks are model-labelled: look through {densifier.review}")

    masks = [densifier.masks / name for name in origins.masks]
    sheet = layout.dense / "volumes.csv"
    rows = cases[["patient", "split"]].assign(image=cases["image_file"], mask=masks, source=facts["source"])
    write_sheet(rows, sheet)
    dense, _ = read_cohort(
        sheet, densifier.settings.model_copy(update={"columns": {}}), densifier.seed, layout
    )
    changed = dense[["prepared", "mask_file", "reference_mm3", "cropped_share"]].set_axis(cases.index)
    cases = cases.assign(**changed)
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
    spacing = sweep.scan.reoriented(sweep.grid.orientation).spacing_mm
    frame_mm, row_mm = (spacing[axis] for axis in sweep.grid.axes[:2])
    return {
        "numbers": numbers,
        "is_drawn": is_drawn,
        "image": image[numbers],
        "mask": mask[numbers],
        "aspect": np.array(sweep.aspect),
        "across_image": across["image"],
        "across_mask": across["reference"],
        "across_aspect": np.array(
            step * row_mm / frame_mm if frame_mm and row_mm else len(mask) / mask.shape[1]
        ),
    }
