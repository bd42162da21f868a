"""Read a segmentation sheet, and check and prepare every scan in it."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from synovia.data.cohorts import (
    Arrays,
    load_prepared,
    prepare_cases,
    read_patients,
    read_study_sheet,
    sheet_facts,
    split_cases,
)
from synovia.data.masks import read_mask
from synovia.data.volumes import Volume, read_volume
from synovia.errors import InputError
from synovia.runs import Groups, Layout
from synovia.segmentation.model import build_study_network
from synovia.segmentation.preparation import Grid, volume_mm3
from synovia.settings import Segmentation


def check_models(settings: Segmentation) -> None:
    with torch.device("meta"):  # no weights are made
        for name in settings.networks:
            build_study_network(name, settings)


def read_case(image: Path, mask: Path, settings: Segmentation) -> tuple[Volume, np.ndarray]:
    """A scan, and its boolean mask on the same grid."""
    scan = read_volume(image).with_spacing(settings.spacing_mm)
    return scan, read_mask(mask, scan, values=settings.mask_values, segment=settings.segment)


def read_cohort(
    path: Path, settings: Segmentation, seed: int, layout: Layout
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return a row per scan, with its split, and the facts that prediction and the book need."""
    sheet = read_study_sheet(path, settings, required=["patient", "image", "mask"], optional=[])
    facts = sheet_facts(sheet, settings.dataset)
    problems: list[str] = []
    cases = read_patients(sheet, problems)
    files = pd.DataFrame(
        {name: sheet.parse(name, sheet.file, problems) for name in ("image", "mask")}
    ).dropna()
    grid = Grid.of(settings, _first_orientation(files["image"]))

    def prepare(image: Path, mask: Path) -> Arrays:
        scan, reference = read_case(image, mask, settings)
        _refuse_sparse(grid.upright(reference, scan), mask)
        kept = grid.cropped(reference, scan)
        return {
            "image": grid.image(scan),
            "mask": grid.mask(reference, scan),
            "aspect": grid.pixel_aspect(scan)
            * (kept.shape[1] / grid.size[1])
            / (kept.shape[2] / grid.size[2]),
            "reference_mm3": volume_mm3(reference, scan),
            "cropped_share": 1 - np.count_nonzero(kept) / np.count_nonzero(reference)
            if reference.any()
            else 0,
            "is_empty": not kept.any(),
        }

    preparation = (grid, settings.mask_values, settings.segment, settings.spacing_mm)
    cases["prepared"] = prepare_cases(sheet, files, prepare, preparation, layout, problems)
    split_cases(cases, sheet, settings, seed, problems)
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
    if cropped.any():
        facts["notices"].append(
            f"{path}: the crop cuts off part of {np.count_nonzero(cropped)} of {len(cases)} masks, "
            f"most of all in row {cases['cropped_share'].idxmax()} ({100 * cropped.max():.3g}% of it). "
            "Scores on the scan's own grid count that part as missed. To keep it, widen 'crop'."
        )
    return cases.join(files.add_suffix("_file")), facts | {"orientation": grid.orientation}


def examples(cases: pd.DataFrame, layout: Layout) -> Groups:
    """The widest frame of the first scan of six patients."""
    frames = {}
    for case in cases.drop_duplicates("patient").head(6).itertuples():
        image, mask, aspect = load_prepared(layout, case.prepared, ["image", "mask", "aspect"])
        frames[case.case] = widest_frame(image=image, reference=mask) | {"aspect": aspect}
    return frames


def widest_frame(**volumes: np.ndarray) -> dict[str, np.ndarray]:
    """Cut every volume (frames, rows, columns) at the frame where ``reference`` is largest."""
    areas = np.count_nonzero(volumes["reference"], axis=(1, 2))
    frame = areas.argmax() if areas.any() else len(areas) // 2
    return {name: volume[frame].copy() for name, volume in volumes.items()}


def _first_orientation(images: pd.Series) -> str | None:
    for image in images:
        try:
            return read_volume(image).orientation
        except InputError:
            continue  # reported with its row when the scan is prepared
    return None


def _refuse_sparse(mask: np.ndarray, path: Path) -> None:
    """Training would take the frames that nobody outlined for frames without synovium."""
    outlined = np.flatnonzero(mask.any(axis=(1, 2)))
    is_scattered = len(outlined) > 1 and np.mean(np.diff(outlined) > 1) > 0.5
    if is_scattered or (len(outlined) == 1 and len(mask) >= 16):
        raise InputError(
            f"{path} is outlined in only {len(outlined)} separate frame(s) of {len(mask)}. Training needs "
            "every frame outlined: fill the gaps, for example with ITK-SNAP's 'Interpolate Labels'."
        )
