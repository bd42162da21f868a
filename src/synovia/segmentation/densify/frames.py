"""Which frames of a sweep somebody outlined: as the sheet lists them, or else as the mask shows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage

from synovia.data.volumes import Volume
from synovia.segmentation.preparation import Grid

EVERY_FRAME = "all"
SHORT_RUN = 3  # frames in a row
FEW_FRAMES = 1 / 8  # of the sweep
SIZEABLE = 1 / 4  # of the largest outline's area

_FRAMES_SHOWN = 8


@dataclass(frozen=True)
class Outlines:
    """One row of the sheet. Frames are in the order of the scan's file, as a viewer shows them."""

    areas: np.ndarray  # (frames,): the outline's pixels in each frame
    listed: Sequence[int] | str = ()  # what ``parse_frames`` made of the row's labelled_frames

    def first_numbers(self) -> set[int]:
        """The ways of counting, from 0 and from 1, under which the list fits the scan and its outlines."""
        if not self.listed or isinstance(self.listed, str):
            return set()
        return {first for first in (0, 1) if not self._misfit(np.subtract(self.listed, first), first)}

    def drawn(self, usual_first: set[int]) -> np.ndarray:
        """The frames that are known, from 0. ``usual_first`` is how the sheet's unambiguous rows count."""
        if isinstance(self.listed, str):
            return np.arange(len(self.areas))
        if not self.listed:
            return np.flatnonzero(self.areas) if looks_sparse(self.areas) else np.arange(len(self.areas))
        fitting = self.first_numbers()
        if not fitting:
            causes = [self._misfit(np.subtract(self.listed, first), first) for first in (0, 1)]
            raise ValueError(
                f"labelled_frames does not fit the mask. Counting from 0, as 3D Slicer does, {causes[0]}; "
                f"counting from 1, as ITK-SNAP does, {causes[1]}. Correct the cell, or empty it. If the "
                "frames lie along another axis, set sweep_axis."
            )
        if len(fitting) > 1 and len(usual_first) != 1:
            raise ValueError(
                "labelled_frames fits the mask whether it counts from 0 (3D Slicer) or from 1 (ITK-SNAP), "
                "and the other rows do not settle which. List only the frames that hold an outline, or "
                f"write '{EVERY_FRAME}' if every frame was looked at."
            )
        (first,) = fitting if len(fitting) == 1 else usual_first
        return np.subtract(self.listed, first)

    def _misfit(self, frames: np.ndarray, first: int) -> str:
        if len(outside := frames[(frames < 0) | (frames >= len(self.areas))]):
            return f"a scan of {len(self.areas)} frames has no frame {outside[0] + first}"
        if len(unlisted := np.setdiff1d(np.flatnonzero(self.areas), frames)):
            shown = ", ".join(map(str, unlisted[:_FRAMES_SHOWN] + first))
            return f"an outline lies in unlisted frame(s) {shown}{', …' * (len(unlisted) > _FRAMES_SHOWN)}"
        return ""


def parse_frames(text: str) -> list[int] | str:
    """Read ``0, 8, 16``, ``3;9``, ``4-6 12`` or ``all``. An empty cell lists nothing."""
    if text.casefold() == EVERY_FRAME:
        return EVERY_FRAME
    frames: set[int] = set()
    tidy = re.sub(r"\s*(?:[-–—]|\.\.|to)\s*", "-", text.casefold().strip("[]()"))
    for item in re.findall(r"[^\s,;|]+", tidy):
        match = re.fullmatch(r"(\d{1,5})(?:\.0)?(?:-(\d{1,5}))?", item)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise ValueError(
                f"must be frame numbers, such as 0, 8, 16 or 4-6, or the word '{EVERY_FRAME}'. Correct the "
                "cell; in Excel, format the column as text first."
            )
        frames.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return sorted(frames)


def usual_first_numbers(rows: Mapping[int, Outlines]) -> set[int]:
    """What the first frame is called in the rows whose own outlines settle it."""
    return {min(fitting) for outlines in rows.values() if len(fitting := outlines.first_numbers()) == 1}


def looks_sparse(areas: np.ndarray) -> bool:
    """Whether outlines of these ``areas`` (frames,) look like samples of a shape, and not all of it.

    They do if they are very few, lie mostly in short runs between gaps, or make three sizeable pieces.
    One or two long pieces, with any specks beside them, are a dense mask.
    """
    runs = _runs(areas)
    if len(runs) < 2:
        return bool(0 < np.count_nonzero(areas) <= min(SHORT_RUN, FEW_FRAMES * len(areas)))
    sizeable = [run for run in runs if areas[run].max() >= SIZEABLE * areas.max()]
    return skips_frames(areas) or len(sizeable) >= 3


def skips_frames(areas: np.ndarray) -> bool:
    """Whether most outlined frames lie in short runs between gaps: the surest sign of a sparse mask."""
    runs = _runs(areas)
    lengths = np.array([run.stop - run.start for run in runs])
    widest_gap = max((after.start - before.stop for before, after in pairwise(runs)), default=0)
    return bool(2 * lengths[lengths <= min(SHORT_RUN, widest_gap)].sum() > lengths.sum())


def sliced_across(mask: np.ndarray) -> int | None:
    """The axis of ``mask`` (frames, rows, columns), 1 or 2, along which it is sparse though it seems dense.

    That takes single slices, or three or more short runs, since a whole shape can be thin too.
    """
    filled = [np.asarray(mask.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    for axis, other in ((1, 2), (2, 1)):
        lengths = [run.stop - run.start for run in _runs(filled[axis])]
        is_broad = all(
            filled[side].sum() > SHORT_RUN and not skips_frames(filled[side]) for side in (0, other)
        )
        if (
            is_broad
            and max(lengths) <= (SHORT_RUN if len(lengths) >= 3 else 1)
            and looks_sparse(filled[axis])
        ):
            return axis
    return None


def is_reversed(grid: Grid, scan: Volume) -> bool:
    """Whether turning ``scan`` upright makes its sweep run against the order in its file."""
    corners = grid.upright(np.arange(8).reshape(2, 2, 2), scan)
    return bool(corners[0, 0, 0] > corners[1, 0, 0])


def renumbered(frames: Sequence[int] | np.ndarray, count: int, *, reverse: bool) -> list[int]:
    """Turn frame numbers from the file's order to the upright one, or back."""
    return sorted(int(count - 1 - frame if reverse else frame) for frame in frames)


def _runs(areas: np.ndarray) -> list[slice]:
    return [run for (run,) in ndimage.find_objects(ndimage.label(areas)[0])]
