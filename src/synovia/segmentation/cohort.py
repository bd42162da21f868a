"""Read a segmentation sheet, and check and prepare every scan in it."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from synovia.checks.listing import describe_rows
from synovia.data.cohorts import (
    Arrays,
    assign_splits,
    load_prepared,
    prepare_cases,
    read_patients,
    read_study_sheet,
    sheet_facts,
    split_cases,
)
from synovia.data.masks import read_mask
from synovia.data.reading import collecting
from synovia.data.sheets import Sheet
from synovia.data.volumes import Volume, read_volume, volume_mm3
from synovia.errors import InputError
from synovia.runs import Groups, Layout
from synovia.segmentation.densify.frames import is_reversed, sliced_across
from synovia.segmentation.densify.origins import origin_of
from synovia.segmentation.densify.rows import read_labelled_frames, refuse_tested_teachers
from synovia.segmentation.model import build_study_network
from synovia.segmentation.planning import Survey, plan
from synovia.segmentation.preparation import Grid
from synovia.settings import Segmentation

VOLUMES_SHOWN = 3
PLANES = {
    "across": (2, 1, 0),
    "above": (1, 0, 2),
}  # the axis that is cut, then the picture's rows and columns


def check_models(settings: Segmentation) -> None:
    with torch.device("meta"):  # no weights are made
        for name in settings.networks:
            build_study_network(name, settings)


def read_case(image: Path, mask: Path, settings: Segmentation) -> tuple[Volume, np.ndarray]:
    """A scan, and its boolean mask on the same grid."""
    scan = read_volume(image).with_spacing(settings.spacing_mm)
    return scan, read_outline(mask, scan, settings)


def read_outline(mask: Path, scan: Volume, settings: Segmentation) -> np.ndarray:
    values = None if origin_of(mask) else settings.mask_values  # densifying writes one label, the chosen one
    return read_mask(mask, scan, values=values, segment=settings.segment)


def read_segmentation_sheet(path: Path, settings: Segmentation) -> Sheet:
    optional = ["labelled_frames", "complete_mask", "doppler"]
    return read_study_sheet(path, settings, required=["patient", "image", "mask"], optional=optional)


def read_cohort(
    path: Path, settings: Segmentation, seed: int, layout: Layout, grid: Grid | None = None
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return a row per scan, with its split, and the facts that prediction and the book need.

    The fact ``sparse_rows`` names the cases that ``complete_cohort`` must fill in before any training.
    ``grid`` is that of trained models; a new study takes its orientation from its first scan, and the
    settings in ``auto``, which are returned as the fact ``chosen``, from its development scans.
    """
    sheet = read_segmentation_sheet(path, settings)
    facts = sheet_facts(sheet, settings.dataset)
    problems: list[str] = []
    cases = read_patients(sheet, problems)
    files = _read_files(sheet, problems)
    if not grid:
        grid = Grid.of(settings, _first_orientation(files["image"]))
        if settings.auto:
            facts["chosen"] = _choose(cases.join(files), sheet, settings, seed, grid)
            grid = Grid.of(settings.model_copy(update=facts["chosen"]), grid.orientation)

    def prepare(image: Path, mask: Path, complete_mask: Path | None = None) -> Arrays:
        scan, reference = read_case(image, mask, settings)
        if scan.voxels.min() == scan.voxels.max():
            raise InputError(f"{image} is blank: every voxel is {scan.voxels.min()}. Export it again.")
        if complete_mask:
            read_outline(complete_mask, scan, settings)  # so that a fault in it shows before any training
        upright, kept = grid.upright(reference, scan), grid.cropped(reference, scan)
        if across := sliced_across(upright):
            raise InputError(
                f"{mask} is outlined in separate slices along axis {grid.axes[across]}, but sweep_axis is "
                f"{grid.axes[0]}, so the slices between would be taken for empty. Set sweep_axis: "
                f"{grid.axes[across]}, and beam_axis to match, or outline this scan frame by frame."
            )
        areas, reverse = np.count_nonzero(upright, axis=(1, 2)), is_reversed(grid, scan)
        voxels = grid.image(scan)
        return {
            "image": voxels,
            "mask": grid.mask(reference, scan),
            "aspect": grid.pixel_aspect(scan)
            * (kept.shape[1] / voxels.shape[1])
            / (kept.shape[2] / voxels.shape[2]),
            "reference_mm3": volume_mm3(reference, scan),
            "cropped_share": 1 - np.count_nonzero(kept) / np.count_nonzero(reference)
            if reference.any()
            else 0,
            "is_empty": not kept.any(),
            "extent_mm": grid.extent_mm(scan),
            "areas": areas[::-1] if reverse else areas,
            "is_reversed": reverse,
        }

    preparation = (grid, settings.mask_values, settings.segment, settings.spacing_mm)
    cases["prepared"] = prepare_cases(sheet, files, prepare, preparation, layout, problems)
    cases = cases.join(files.add_suffix("_file"))
    cases["labelled_frames"], sparse_rows, notices = read_labelled_frames(
        sheet, cases, layout, problems, densify=settings.densify
    )
    facts["notices"] += notices
    split_cases(cases, sheet, settings, seed, problems)
    refuse_tested_teachers(cases, path)
    volume, cropped, is_empty = np.array(
        [
            load_prepared(layout, key, ["reference_mm3", "cropped_share", "is_empty"])
            for key in cases["prepared"]
        ]
    ).T
    if is_empty.all():
        where = " inside the crop" if cropped.any() else ""
        raise InputError(
            f"{path}: every mask is empty{where}, so there is nothing to learn. Check the 'mask' column."
        )
    cases = cases.assign(reference_mm3=volume.round(3), cropped_share=cropped)
    facts["notices"] += crop_notices(cases, path)
    if (unknown := cases["reference_mm3"].isna()).any():
        facts["notices"].append(
            f"{path}, {describe_rows(cases.index[unknown])}: the scan lacks a spacing, so it gets no figures "
            "in millimetres. To give one, set spacing_mm, such as [0.2, null, null] for the frames' alone."
        )
    return cases, facts | {"orientation": grid.orientation, "sparse_rows": sparse_rows}


def crop_notices(cases: pd.DataFrame, where: Path | str) -> list[str]:
    cropped = cases["cropped_share"]
    if not cropped.any():
        return []
    return [
        f"{where}: the crop cuts off part of {np.count_nonzero(cropped)} of {len(cases)} masks, "
        f"most of all in row {cropped.idxmax()} ({100 * cropped.max():.3g}% of it). "
        "Scores on the scan's own grid count that part as missed. To keep it, train with a wider 'crop'."
    ]


def examples(cases: pd.DataFrame, layout: Layout) -> Groups:
    """The widest frame of the first scan of six patients, and for the first few the other two planes."""
    frames: Groups = {}
    for case in cases.drop_duplicates("patient").head(6).itertuples():
        image, mask, aspect, extent = load_prepared(
            layout, case.prepared, ["image", "mask", "aspect", "extent_mm"]
        )
        frames[case.case] = widest_frame(image=image, reference=mask) | {
            "aspect": aspect,
            "width_mm": extent[2],
        }
        if len(frames) <= VOLUMES_SHOWN:
            steps = extent / image.shape
            for plane, axes in PLANES.items():
                cut = widest_frame(image=image.transpose(axes), reference=mask.transpose(axes))
                cut["aspect"] = np.nan_to_num(steps[axes[1]] / steps[axes[2]], nan=1)
                cut["width_mm"] = extent[axes[2]]
                frames[case.case] |= {f"{plane}_{name}": array for name, array in cut.items()}
    return frames


def widest_frame(**volumes: np.ndarray) -> dict[str, np.ndarray]:
    """Cut every volume (frames, rows, columns) at the frame where ``reference`` is largest."""
    areas = np.count_nonzero(volumes["reference"], axis=(1, 2))
    frame = areas.argmax() if areas.any() else len(areas) // 2
    return {name: volume[frame].copy() for name, volume in volumes.items()}


def _read_files(sheet: Sheet, problems: list[str]) -> pd.DataFrame:
    """The paths of the rows that have both a scan and a mask. Doppler files only have to exist."""
    files = {name: sheet.parse(name, sheet.file, problems) for name in ("image", "mask")}
    for name in sheet.table.columns.intersection(["complete_mask", "doppler"]):
        files[name] = sheet.parse(name, lambda text: sheet.file(text) if text else None, problems)
    return pd.DataFrame(files).drop(columns="doppler", errors="ignore").dropna(subset=["image", "mask"])


def _choose(
    cases: pd.DataFrame, sheet: Sheet, settings: Segmentation, seed: int, grid: Grid
) -> dict[str, Any]:
    """Plan from the development scans that can be read. Faults are left to the checks that follow."""

    def survey(image: Path) -> Survey | None:
        with collecting(image, []):
            return Survey.of(read_volume(image).with_spacing(settings.spacing_mm), grid)
        return None

    assign_splits(cases, sheet, settings, seed, [])
    development = cases.query("split == 'development'") if "fold" in cases else cases.assign(fold=0)
    with ThreadPoolExecutor(max_workers=4) as pool:  # few, since each may hold a large scan
        surveys = list(filter(None, pool.map(survey, development["image"].dropna())))
    validating = (development["fold"] > 0).sum() / settings.folds
    return plan(surveys, settings, max(1, len(development) - validating)) if surveys else {}


def _first_orientation(images: pd.Series) -> str | None:
    for image in images:
        try:
            return read_volume(image).orientation
        except InputError:
            continue  # reported with its row when the scan is prepared
    return None
