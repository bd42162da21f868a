"""Outline scans with a run's folds: the held-out test set, and new scans."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from synovia.data.cohorts import load_prepared
from synovia.data.masks import write_mask
from synovia.data.sheets import read_sheet, write_sheet
from synovia.data.volumes import read_volume, scan_name
from synovia.devices import choose_device, mixed_precision
from synovia.errors import InputError, raise_problems, suggest
from synovia.outputs import claim_outputs
from synovia.runs import Run, write_groups, write_table
from synovia.segmentation.cohort import read_case, widest_frame
from synovia.segmentation.metrics import dice, overlap_scores
from synovia.segmentation.model import build_study_network
from synovia.segmentation.preparation import Grid, volume_mm3
from synovia.training import load_weights


class FoldSegmenters:
    """Every fold's weights for one network, and the grid that they were trained on."""

    def __init__(self, run: Run, network: str) -> None:
        settings = run.study.segmentation_settings
        self.grid = Grid.of(settings, run.record["segmentation"]["orientation"])
        self.device = choose_device()
        self.networks = [
            load_weights(
                build_study_network(network, settings), run.fold("segmentation", network, fold), self.device
            )
            for fold in run.folds("segmentation")
        ]

    def probabilities(self, image: np.ndarray) -> np.ndarray:
        """Map a prepared image (frames, rows, columns) to (folds, frames, rows, columns)."""
        batch = torch.from_numpy(image)[None, None].to(self.device)
        with torch.inference_mode(), mixed_precision(self.device):
            logits = torch.cat([network(batch)[0] for network in self.networks])
        return logits.float().sigmoid().cpu().numpy()


def score_test_set(run: Run, network: str) -> None:
    """Save scores of the held-out scans, for the folds' average (fold 0) and for each fold."""
    segmenters = FoldSegmenters(run, network)
    grid = segmenters.grid
    cases = run.cases("segmentation").query("split != 'development'").merge(run.files("segmentation"))
    rows, frames = [], {}
    for case in cases.itertuples():
        scan, reference = read_case(case.image_file, case.mask_file, run.study.segmentation_settings)
        image, mask = load_prepared(run, case.prepared, ["image", "mask"])
        by_fold = segmenters.probabilities(image)
        for fold, probability in enumerate([by_fold.mean(axis=0), *by_fold]):
            prediction = grid.restore(probability, scan)
            rows.append(
                {"case": case.case, "fold": fold}
                | overlap_scores(mask, probability > 0.5)
                | {"scan_dice": dice(reference, prediction), "predicted_mm3": volume_mm3(prediction, scan)}
            )
            if fold == 0 and case.split == "test":
                volumes = {"image": scan.voxels, "reference": reference, "prediction": prediction}
                frames[case.case] = widest_frame(
                    **{name: grid.upright(volumes[name], scan) for name in volumes}
                )
                frames[case.case]["aspect"] = np.array(grid.pixel_aspect(scan))

    scores = pd.DataFrame(rows)
    ranked = scores[(scores["fold"] == 0) & scores["case"].isin(frames)].sort_values("scan_dice")["case"]
    shown = ranked.iloc[[0, len(ranked) // 2, -1]]
    write_groups({case: frames[case] for case in shown}, run.outlines_file(network))
    write_table(scores, run.test_file("segmentation", network))


def segment_scans(
    run: Run, scans: Sequence[Path], out: Path, *, network: str | None = None, overwrite: bool = False
) -> pd.DataFrame:
    """Write ``<scan name>.nii.gz`` for each scan, on its own grid, and add it to ``measurements.csv``.

    A scan that cannot be read does not stop the others. It is raised at the end.
    """
    run.require("segmentation")
    trained = run.study.models("segmentation")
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
