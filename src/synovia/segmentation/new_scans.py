"""Outline new scans with a run's model: ``synovia segment``."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from synovia.data.masks import write_mask
from synovia.data.sheets import read_sheet, write_sheet
from synovia.data.volumes import read_volume, scan_name
from synovia.errors import InputError, raise_problems, suggest
from synovia.outputs import claim_outputs
from synovia.runs import Run
from synovia.segmentation.prediction import FoldSegmenters
from synovia.segmentation.preparation import volume_mm3


def segment_scans(
    run: Run, scans: Sequence[Path], out: Path, *, network: str | None = None, overwrite: bool = False
) -> pd.DataFrame:
    """Write ``<scan name>.nii.gz`` for each scan, on its own grid, and add it to ``measurements.csv``.

    A scan that cannot be read does not stop the others. It is raised at the end.
    """
    run.require("segmentation")
    trained = run.study.all_models("segmentation")
    network = network or run.best_model("segmentation")
    if network not in trained:
        raise InputError(f"{run.path} has no network called '{network}'. {suggest(network, trained)}")
    masks = [out / f"{scan_name(scan)}.nii.gz" for scan in scans]
    raise_problems(
        [
            f"{count} scans would be written to {out / name}. Rename them, or segment them separately."
            for name, count in Counter(mask.name.lower() for mask in masks).items()
            if count > 1
        ]
    )
    measurements = out / "measurements.csv"
    claim_outputs(masks, inputs=scans, overwrite=overwrite)
    earlier = _earlier_measurements(measurements)

    segmenters = FoldSegmenters(run, network)
    rows, problems = [], []
    for path, mask_path in zip(scans, masks, strict=True):
        try:
            scan = read_volume(path)
        except InputError as error:
            problems.append(str(error))
            continue
        probability = segmenters.probabilities(segmenters.grid.image(scan)).mean(axis=0)
        mask = segmenters.grid.restore(probability, scan)
        write_mask(mask_path, mask, scan)
        rows.append(
            {"scan": scan_name(path), "voxels": mask.sum(), "volume_mm3": round(volume_mm3(mask, scan), 3)}
        )

    table = pd.DataFrame(rows).assign(network=network, trained_on=run.source("segmentation"))
    if rows:
        kept = earlier[~earlier["scan"].isin(table["scan"])]
        write_sheet(pd.concat([kept, table.astype(object)]), measurements)
    raise_problems(problems)
    return table


def _earlier_measurements(path: Path) -> pd.DataFrame:
    """The rows of masks that the folder holds already, with any columns that the user has added."""
    if not path.exists():
        return pd.DataFrame({"scan": []})
    sheet = read_sheet(path, required=["scan", "volume_mm3"])
    return sheet.original.assign(scan=sheet.table["scan"])
