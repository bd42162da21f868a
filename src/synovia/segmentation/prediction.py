"""Outline scans with a run's folds, and score the held-out ones."""

import numpy as np
import pandas as pd
import torch

from synovia.data.cohorts import load_prepared
from synovia.data.volumes import volume_mm3
from synovia.devices import choose_device, mixed_precision
from synovia.runs import Run, write_groups, write_table
from synovia.segmentation.cohort import read_case, widest_frame
from synovia.segmentation.doubt import Doubts, agreements, traits
from synovia.segmentation.metrics import dice, distance_scores, overlap_scores
from synovia.segmentation.model import build_study_network
from synovia.segmentation.patches import cut
from synovia.segmentation.preparation import Grid
from synovia.training import load_weights

_SCANS_FOR_AGREEMENT = 60  # every fold outlines each, so a large cohort gives a sample


class FoldSegmenters:
    """Every fold's weights for one network, and the grid that they were trained on."""

    def __init__(self, run: Run, network: str) -> None:
        settings = run.study.segmentation_settings
        self.grid = Grid.of(settings, run.record["segmentation"]["orientation"])
        self.device, self.test_shift = choose_device(), settings.test_shift
        self.networks = [
            load_weights(
                build_study_network(network, settings), run.fold("segmentation", network, fold), self.device
            )
            for fold in run.study.folds("segmentation", network)
        ]

    def probabilities(self, image: np.ndarray) -> np.ndarray:
        """Map a prepared image (frames, rows, columns) to (folds, frames, rows, columns)."""
        batch = torch.from_numpy(image)[None, None].to(self.device)
        probabilities = self._predict(batch)
        if self.test_shift:  # a network that halves its grid sees a scan afresh once it has moved by a voxel
            moved = self._predict(cut(batch, (-1, -1, -1), image.shape))
            probabilities[:, :-1, :-1, :-1] = (probabilities[:, :-1, :-1, :-1] + moved[:, 1:, 1:, 1:]) / 2
        return probabilities

    def _predict(self, batch: torch.Tensor) -> np.ndarray:
        with torch.inference_mode(), mixed_precision(self.device):
            logits = torch.cat([network(batch)[0] for network in self.networks])
        return logits.float().sigmoid().cpu().numpy()


def score_test_set(run: Run, network: str) -> None:
    """Save scores of the held-out scans, for the folds' average (fold 0) and for each fold.

    A trained run first saves, from its development scans, the limits beyond which ``segment`` doubts.
    """
    settings, segmenters = run.study.segmentation_settings, FoldSegmenters(run, network)
    if not run.trained_on:
        _learn_doubts(run, segmenters).write(run.confidence_file("segmentation", network))
    rows = []
    for case in _held_out(run).itertuples():
        scan, reference = read_case(case.image_file, case.mask_file, settings)
        image, mask = load_prepared(run, case.prepared, ["image", "mask"])
        by_fold = segmenters.probabilities(image)
        for fold, probability in enumerate([by_fold.mean(axis=0), *by_fold]):
            prediction = segmenters.grid.restore(probability, scan)
            row = {"case": case.case, "fold": fold} | overlap_scores(mask, probability > 0.5)
            row |= {"scan_dice": dice(reference, prediction), "predicted_mm3": volume_mm3(prediction, scan)}
            if fold == 0:  # slow on a large scan, and no table shows these by fold
                row |= distance_scores(reference, prediction, scan.spacing_mm, settings.tolerance_mm)
            if isinstance(frames := getattr(case, "labelled_frames", None), str):
                drawn = [int(frame) for frame in frames.split()]
                row["outlined_dice"] = dice(
                    *(segmenters.grid.upright(each, scan)[drawn] for each in (reference, prediction))
                )
            rows.append(row)
    write_table(pd.DataFrame(rows), run.test_file("segmentation", network))


def save_outlines(run: Run) -> None:
    """Save every network's outline of the same test cases: the worst, median and best by their mean Dice."""
    settings = run.study.segmentation_settings
    scores = run.test("segmentation").query("split == 'test'")
    ranked = scores[scores["model"].isin(settings.networks)].groupby("case")["scan_dice"].mean().sort_values()
    shown = _held_out(run).set_index("case").loc[ranked.index[[0, len(ranked) // 2, -1]].unique()]
    scans = {case.Index: read_case(case.image_file, case.mask_file, settings) for case in shown.itertuples()}
    for network in run.compared("segmentation"):
        segmenters, frames = FoldSegmenters(run, network), {}
        grid = segmenters.grid
        for case, (scan, reference) in scans.items():
            (image,) = load_prepared(run, shown.loc[case, "prepared"], ["image"])
            prediction = grid.restore(segmenters.probabilities(image).mean(axis=0), scan)
            volumes = {"image": scan.voxels, "reference": reference, "prediction": prediction}
            frames[case] = widest_frame(**{name: grid.upright(volumes[name], scan) for name in volumes})
            frames[case]["aspect"] = np.array(grid.pixel_aspect(scan))
            frames[case]["width_mm"] = frames[case]["image"].shape[1] * grid.steps_mm(scan)[2]
        write_groups(frames, run.outlines_file(network))


def _learn_doubts(run: Run, segmenters: FoldSegmenters) -> Doubts:
    cases = run.cases("segmentation").query("split == 'development'")
    scans = [traits(*load_prepared(run, key, ["image", "extent_mm"])) for key in cases["prepared"]]
    held_out = []
    if len(segmenters.networks) > 1:
        for case in cases.sample(min(len(cases), _SCANS_FOR_AGREEMENT), random_state=0).itertuples():
            by_fold = segmenters.probabilities(*load_prepared(run, case.prepared, ["image"]))
            held_out.append(agreements(by_fold)[case.fold - 1])
    return Doubts.learn(scans, cases["patient"], held_out)


def _held_out(run: Run) -> pd.DataFrame:
    return run.cases("segmentation").query("split != 'development'").merge(run.files("segmentation"))
