"""A case's scan and mask, turned upright at full resolution, with the frames that somebody outlined."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from synovia.data.volumes import Volume
from synovia.segmentation.cohort import read_case
from synovia.segmentation.densify.frames import is_reversed, renumbered
from synovia.segmentation.preparation import Grid
from synovia.settings import Segmentation


@dataclass(frozen=True, eq=False)
class Sweep:
    """``image`` and ``mask`` are (frames, rows, columns). ``drawn`` is empty if the mask is dense."""

    scan: Volume
    grid: Grid
    image: np.ndarray
    mask: np.ndarray
    drawn: list[int]

    @classmethod
    def read(cls, case: Any, settings: Segmentation, grid: Grid) -> "Sweep":
        """``case`` is a row of ``read_cohort``'s table."""
        scan, mask = read_case(case.image_file, case.mask_file, settings)
        drawn = [int(frame) for frame in case.labelled_frames.split()]
        return cls(scan, grid, grid.upright(scan.voxels, scan), grid.upright(mask, scan), drawn)

    @property
    def aspect(self) -> float:
        return self.grid.pixel_aspect(self.scan)

    def file_order(self, frames: list[int]) -> list[int]:
        """Upright frame numbers as the scan's file counts them, or the other way round."""
        return renumbered(frames, len(self.image), reverse=is_reversed(self.grid, self.scan))
