"""Lay a reference mask and a predicted one on one grid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from synovia.data.masks import (
    AbsentLabelsError,
    crop_offset,
    extent_on,
    fit_outline,
    is_rescaled,
    read_outline,
    shares_space,
)
from synovia.data.reading import (
    MAX_VOXELS,
    Spacing,
    Stack,
    check_size,
    describe_shape,
    describe_spacing,
    spacings_disagree,
)
from synovia.data.volumes import Volume, place, read_volume, volume_mm3
from synovia.errors import InputError

# Of two grids of one size. Mistaking RAS for LPS mirrors a grid about its origin, and leaves them a sliver.
_LEAST_OVERLAP = 0.05


@dataclass(frozen=True)
class MaskChoices:
    """What the user says about the masks. Each step of ``spacing_mm`` only fills one that the files lack."""

    segment: str | None = None
    values: Sequence[int] | None = None
    prediction_values: Sequence[int] | None = None
    spacing_mm: Spacing = (None, None, None)


@dataclass(frozen=True, eq=False)
class Pair:
    """Two bool masks (frames, rows, columns) on one grid, their volumes, and what the user should know."""

    reference: np.ndarray
    prediction: np.ndarray
    spacing_mm: Spacing
    volumes_mm3: list[float]
    notes: list[str]


def read_pair(reference: Path, prediction: Path, image: Path | None, choices: MaskChoices) -> Pair:
    """Match the masks on the grid of ``image``, or else on the reference's, widened to hold both."""
    paths, notes = (reference, prediction), list[str]()
    outlines = _read_outlines(reference, prediction, choices, notes)
    grid = read_volume(image) if image else _common_grid(paths, outlines, notes)
    first, second = (fit_outline(path, outline, grid) for path, outline in zip(paths, outlines, strict=True))
    if not grid.placement or any(outline.affine is None for outline in outlines):
        _check_unplaced(paths, outlines, notes, has_image=bool(image))

    grid = grid.with_spacing(choices.spacing_mm) if image else grid
    for outline in outlines:
        # Drawing tools save a step of exactly 1 for a scan that has none.
        frame, row, column = (None if image and step == 1 else step for step in outline.spacing_mm)
        grid = grid.with_spacing((frame, row, column))
    grid = grid.with_spacing(choices.spacing_mm)
    if spacings_disagree(grid.spacing_mm, choices.spacing_mm):
        notes.append(
            f"{image or reference} gives a spacing of {describe_spacing(grid.spacing_mm)} mm, which is used: "
            "--spacing only fills in what a file lacks."
        )
    volumes = [
        _volume_mm3(outline, mask, grid) for outline, mask in zip(outlines, (first, second), strict=True)
    ]
    return Pair(first, second, grid.spacing_mm, volumes, notes)


def _read_outlines(reference: Path, prediction: Path, choices: MaskChoices, notes: list[str]) -> list[Stack]:
    """Labels are often chosen for one side only, while the other is a plain 0/1 or 0/255 mask."""
    asked = [(reference, choices.values), (prediction, choices.prediction_values or choices.values)]
    outlines: list[Stack] = []
    absences: list[AbsentLabelsError] = []
    for side, (path, values) in enumerate(asked):
        try:
            outlines.append(read_outline(path, values=values, segment=choices.segment))
        except AbsentLabelsError as error:
            absences.append(error)
            is_plain = error.found in ([1], [255]) and not choices.prediction_values
            if len(absences) == 2 or not (is_plain or side):  # more likely a mistyped label
                raise absences[0] from None
            outline = read_outline(path, values=error.found)
            outlines.append(replace(outline, values=outline.values & is_plain))
            notes.append(
                f"{path} lacks the chosen labels but holds a single one, {error.found[0]}, which is scored. "
                "If that is another structure, give --prediction-values too."
                if is_plain
                else f"{path} holds none of the chosen labels, so it is scored as empty."
            )
    return outlines


def _common_grid(paths: Sequence[Path], outlines: Sequence[Stack], notes: list[str]) -> Volume:
    """A grid that holds both masks. Its voxels are a view of one value, and take no memory."""
    ours, theirs = outlines
    shape, other_shape = ours.values.shape[:3], theirs.values.shape[:3]
    if ours.values.size == 1 and not ours.values.any():  # 3D Slicer's empty segmentation has no real grid
        return place(theirs.values[..., 0], theirs)
    if ours.affine is None or theirs.affine is None:
        whole = theirs if crop_offset(ours) is not None else ours
        if shape != other_shape and crop_offset(ours) is None and crop_offset(theirs) is None:
            raise InputError(
                f"{paths[0]} is {describe_shape(shape)} (frames, rows, columns) and {paths[1]} is "
                f"{describe_shape(other_shape)}, and they do not both say where they lie. "
                "Check that they outline the same scan, and save both at its full size."
            )
        return Volume(whole.values[..., 0], whole.spacing_mm)

    to_ours = np.linalg.solve(ours.affine, theirs.affine)
    if theirs.values.size == 1 and not theirs.values.any():
        return place(ours.values[..., 0], ours)
    fix = "Check that they outline the same scan, and save both with its geometry."
    if is_rescaled(other_shape, to_ours, shape):
        raise InputError(
            f"{paths[0]} and {paths[1]} have as many voxels, but spacings of "
            f"{describe_spacing(ours.spacing_mm)} and {describe_spacing(theirs.spacing_mm)} mm. {fix}"
        )
    are_crops = _are_crops_of_one_scan(ours, theirs)
    if not shares_space(other_shape, to_ours, shape) and not are_crops:
        raise InputError(
            f"{paths[0]} and {paths[1]} share no physical space. {fix} "
            "If they are cropped from it, give the scan as --image."
        )
    lowest, highest = extent_on(other_shape, to_ours)
    start = np.minimum(np.floor(lowest + 0.51), 0).astype(int)
    size = tuple(np.maximum(np.ceil(highest + 0.49), shape).astype(int) - start)
    check_size(paths[1], size, MAX_VOXELS)
    if not np.allclose(to_ours, np.rint(to_ours), atol=0.01) or abs(np.linalg.det(to_ours)) > 1.01:
        notes.append(f"{paths[1]} is on another grid, and was resampled to the reference's.")
    elif size != shape and sorted(shape) == sorted(other_shape) and not are_crops:
        if np.prod(2 - np.divide(size, shape)) < _LEAST_OVERLAP:
            raise InputError(f"{paths[0]} and {paths[1]} are of one size, but barely touch in space. {fix}")
        notes.append(f"{paths[1]} has the reference's size but lies elsewhere. Check its header.")
    affine = ours.affine.copy()
    affine[:, 3] = ours.affine @ [*start, 1]
    return place(np.broadcast_to(False, size), replace(ours, affine=affine))


def _are_crops_of_one_scan(*outlines: Stack) -> bool:
    """Two crops from 3D Slicer may well miss each other. Their scans' first voxels then coincide."""
    corners = [
        outline.affine @ [*-offset, 1]
        for outline in outlines
        if (offset := crop_offset(outline)) is not None and outline.affine is not None
    ]
    return len(corners) == 2 and np.allclose(corners[0], corners[1], atol=1e-3)


def _check_unplaced(
    paths: Sequence[Path], outlines: Sequence[Stack], notes: list[str], *, has_image: bool
) -> None:
    """Without a place for everything, masks are matched voxel by voxel, which their headers must allow."""
    ours, theirs = outlines
    if ours.affine is not None and theirs.affine is not None:
        if not np.allclose(*(np.sign(each[:3, :3].round(3)) for each in (ours.affine, theirs.affine))):
            raise InputError(
                f"{paths[0]} and {paths[1]} are stored in different orientations, and the image has none. "
                "Leave out --image."
            )
    elif ours.affine is not None or theirs.affine is not None:
        unplaced = paths[0] if ours.affine is None else paths[1]
        notes.append(f"{unplaced} does not say where it lies, so it was matched voxel by voxel.")
    if not has_image and spacings_disagree(ours.spacing_mm, theirs.spacing_mm):
        raise InputError(
            f"{paths[0]} and {paths[1]} give spacings of {describe_spacing(ours.spacing_mm)} and "
            f"{describe_spacing(theirs.spacing_mm)} mm. Give their scan as --image, whose spacing then holds."
        )


def _volume_mm3(outline: Stack, fitted: np.ndarray, grid: Volume) -> float:
    """From the mask's own voxels where it was matched in space, since resampling can change a volume."""
    if outline.affine is not None and grid.placement:
        return volume_mm3(outline.values, place(outline.values[..., 0], outline))
    return volume_mm3(fitted, grid)
