"""Whole scans with every fold's outlines: any for the explorer's notebook, and a few, small, for its page."""

from io import BytesIO

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from synovia.runs import Groups, Run, write_groups
from synovia.segmentation.cohort import read_case
from synovia.segmentation.prediction import FoldSegmenters
from synovia.segmentation.preparation import Grid

WORST_SHOWN, FOLDS_SHOWN = 4, 6
MOST_FRAMES, LONGEST_SIDE, JPEG_QUALITY = 16, 192, 80


class UprightCase:
    """A case read from its own files, as (frames, rows, columns) at full resolution."""

    def __init__(self, run: Run, case: str) -> None:
        settings, files = run.study.segmentation_settings, run.files("segmentation").set_index("case")
        self.grid = Grid.of(settings, run.record["segmentation"]["orientation"])
        self.scan, mask = read_case(files.at[case, "image_file"], files.at[case, "mask_file"], settings)
        self.reference = self.grid.upright(mask, self.scan)
        self.aspect = self.grid.pixel_aspect(self.scan)
        self.width_mm = self.grid.steps_mm(self.scan)[2] * self.reference.shape[2]

    def frames(self, numbers: np.ndarray) -> np.ndarray:
        """Those frames as uint8, under one grey scale so that scrolling does not flicker."""
        frames = self.grid.upright(self.scan.voxels, self.scan)[numbers]
        if frames.dtype == np.uint8:
            return frames
        return np.interp(frames, np.percentile(frames, [0.5, 99.5]), [0, 255]).astype(np.uint8)

    def outlines(self, segmenters: FoldSegmenters, folds: list[int]) -> dict[int, np.ndarray]:
        """A mask for each of ``folds``, where 0 is the average of all, as the scores were made from."""
        by_fold = segmenters.probabilities(self.grid.image(self.scan))
        probabilities = [by_fold.mean(axis=0), *by_fold]
        return {
            fold: self.grid.upright(self.grid.restore(probabilities[fold], self.scan), self.scan)
            for fold in folds
        }


def save_explorer_frames(run: Run) -> None:
    """Save a few frames of a few cases, outlined by each fold that never trained on them."""
    shown = _shown_cases(run)
    cases = {case: UprightCase(run, case) for case in shown}
    groups: Groups = {name: _small_case(case) for name, case in cases.items()}
    for network in run.compared("segmentation"):
        segmenters = FoldSegmenters(run, network)
        for name, case in cases.items():
            for fold, mask in case.outlines(segmenters, shown[name]).items():
                groups[name][f"{network} {fold}"] = _small_mask(mask[groups[name]["numbers"]])
    write_groups(groups, run.pictures_file("segmentation", "explorer"))


def _shown_cases(run: Run) -> dict[str, list[int]]:
    """The cases to save, with the folds that may outline each.

    They are the test cases that the best network, then any, ranks lowest; the median and the best test case;
    and each fold's worst validation case.
    """

    def by_network(scores: pd.DataFrame, column: str) -> pd.DataFrame:
        return scores.pivot(index="case", columns="model", values=column)[run.compared("segmentation")]

    folds = list(run.study.folds("segmentation"))
    dice = by_network(run.test("segmentation").query("split == 'test'"), "scan_dice")
    ranked = dice.mean(axis=1).sort_values(kind="stable").index
    lowest = dice.rank(method="first").min(axis=1)[ranked].sort_values(kind="stable").index
    worst = list(dict.fromkeys([dice[run.best_model("segmentation")].idxmin(), *lowest]))[:WORST_SHOWN]
    shown = {case: [0, *folds] for case in [*worst, ranked[len(ranked) // 2], ranked[-1]]}
    validated = run.validation("segmentation").query("checkpoint == 'best'")
    for fold in folds[:FOLDS_SHOWN]:
        shown[by_network(validated[validated["fold"] == fold], "dice").mean(axis=1).idxmin()] = [fold]
    return shown


def _small_case(case: UprightCase) -> dict[str, np.ndarray]:
    count, rows, columns = case.reference.shape
    numbers = np.unique(np.linspace(0, count - 1, MOST_FRAMES).round().astype(int))
    jpeg = BytesIO()
    Image.fromarray(np.concatenate(_shrunk(case.frames(numbers)))).save(jpeg, "JPEG", quality=JPEG_QUALITY)
    return {
        "jpeg": np.frombuffer(jpeg.getvalue(), np.uint8),  # the frames, one below the other
        "numbers": numbers,
        "count": np.array(count),
        "height_over_width": np.array(case.aspect * rows / columns),
        "width_mm": np.array(case.width_mm),
        "reference": _small_mask(case.reference[numbers]),
    }


def _small_mask(mask: np.ndarray) -> np.ndarray:
    return _shrunk(mask * np.uint8(255)) > 127


def _shrunk(frames: np.ndarray) -> np.ndarray:
    rows, columns = np.minimum(frames.shape[1:], LONGEST_SIDE).tolist()
    return np.stack([cv2.resize(frame, (columns, rows), interpolation=cv2.INTER_AREA) for frame in frames])
