"""Outlines, matched to the scan that they were drawn on."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from synovia.data.images import shown_pixels
from synovia.data.reading import Stack, describe_shape, reading
from synovia.data.volume_files import write_nifti
from synovia.data.volumes import Volume, read_stack
from synovia.errors import InputError

_LABELS_LISTED = 12


class AbsentLabelsError(InputError):
    """A mask holds labels, but none of those that were asked for."""

    def __init__(self, path: Path, found: list[int], values: Sequence[int]) -> None:
        super().__init__(
            f"{path} holds the labels {_listed(found)}, but mask_values asks for {_listed(values)}. "
            "Correct mask_values, or relabel this mask."
        )
        self.found = found


def read_mask(
    path: str | Path, scan: Volume, *, values: Sequence[int] | None = None, segment: str | None = None
) -> np.ndarray:
    """Read an outline as a bool array (frames, rows, columns) on the grid of ``scan``.

    ``segment`` names a segment of a 3D Slicer file; other files have no names, and go by ``values``.
    With neither, the file must hold a single label.
    """
    path = Path(path)
    return fit_outline(path, read_outline(path, values=values, segment=segment), scan)


def read_outline(path: Path, *, values: Sequence[int] | None = None, segment: str | None = None) -> Stack:
    """Read an outline on its own grid: ``values`` is bool (frames, rows, columns, 1)."""
    stack = read_stack(path, _page_labels)
    with reading(path, "a mask"):  # 3D Slicer's fields are text, and may be damaged
        crop_offset(stack)
        return replace(stack, values=_foreground(path, stack, values, segment)[..., None])


def fit_outline(path: Path, outline: Stack, scan: Volume) -> np.ndarray:
    """Lay the ``outline`` that was read from ``path`` on the grid of ``scan``, losing none of it."""
    mask, stored = outline.values[..., 0], scan.as_stored()
    if outline.affine is not None and stored.placement:
        mask = _match_in_space(path, mask, outline.affine, stored.voxels.shape, stored.placement.affine)
    else:
        mask = _match_by_shape(path, mask, crop_offset(outline), stored.voxels.shape)
    return replace(stored, voxels=mask).reoriented(scan.orientation).voxels


def crop_offset(outline: Stack) -> np.ndarray | None:
    """The (frame, row, column) of its scan at which 3D Slicer cropped an outline; None for other files."""
    offset = outline.tags.get("Segmentation_ReferenceImageExtentOffset")
    return np.array(offset.split()[::-1], int).reshape(3) if offset else None


def extent_on(shape: Sequence[int], to_grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest index, on another grid, that the voxels of an array of ``shape`` reach."""
    corners = np.array(list(product(*[(-0.5, side - 0.5) for side in shape], [1]))) @ to_grid[:3].T
    return corners.min(axis=0), corners.max(axis=0)


def shares_space(shape: Sequence[int], to_grid: np.ndarray, grid_shape: Sequence[int]) -> bool:
    """Whether two grids overlap. ``to_grid`` (4, 4) maps the first's indices to the second's."""
    lowest, highest = extent_on(shape, to_grid)
    return bool((highest > -0.49).all() and (lowest < np.subtract(grid_shape, 0.51)).all())


def is_rescaled(shape: Sequence[int], to_grid: np.ndarray, grid_shape: Sequence[int]) -> bool:
    """Whether two grids have as many voxels but another spacing: the sign of a header that was lost."""
    stretch = np.linalg.norm(to_grid[:3, :3], axis=0)
    return sorted(shape) == sorted(grid_shape) and not np.allclose(stretch, 1, rtol=0.01)


def write_mask(path: str | Path, mask: np.ndarray, scan: Volume) -> None:
    """Write ``mask``, shaped like ``scan.voxels``, as a 0/1 NIfTI on the grid of the scan's file."""
    if mask.shape != scan.voxels.shape:
        raise ValueError(f"The mask is {mask.shape}, but its scan is {scan.voxels.shape}.")
    stored = replace(scan, voxels=mask.astype(np.uint8)).as_stored()
    write_nifti(
        Path(path), stored.voxels, stored.spacing_mm, scan.placement.affine if scan.placement else None
    )


def _page_labels(page: Image.Image) -> np.ndarray:
    """A picture's labels (rows, columns): palette indices, grey levels, or colours as 0xRRGGBB."""
    shown = shown_pixels(page).astype(np.float32 if page.mode == "F" else np.int32)
    if page.mode == "P":
        labels = np.array(page, np.int32)
        unseen = np.unique(labels[~shown.any(axis=-1)])
        if len(unseen) == 1:  # black is the background, even where it is not the palette's first entry
            return np.select([labels == unseen[0], labels == 0], [0, unseen[0]], labels)
        return labels
    if shown.ndim == 3:
        shown = _colour_labels(shown)
    if "A" in page.getbands() and not shown.any():  # black ink on a clear background
        ink = np.array(page.getchannel("A"), np.int32)
        return shown if ink.all() else ink
    return shown


def _colour_labels(colours: np.ndarray) -> np.ndarray:
    """Reduce (..., 3) to a label (...): a grey's level, or a colour as 0xRRGGBB."""
    red, green, blue = np.moveaxis(colours.astype(np.int32), -1, 0)
    return np.where((red == green) & (green == blue), red, red << 16 | green << 8 | blue)


def _foreground(path: Path, stack: Stack, values: Sequence[int] | None, segment: str | None) -> np.ndarray:
    if numbers := [match[1] for key in stack.tags if (match := re.fullmatch(r"Segment(\d+)_Name", key))]:
        return _slicer_foreground(path, stack, numbers, values, segment)
    labels = stack.values[..., 0]
    if stack.values.shape[-1] > 1 and (stack.values != labels[..., None]).any():
        if stack.values.shape[-1] != 3 or stack.values.dtype != np.uint8 or stack.values.max() == 1:
            raise InputError(f"{path} holds several values a voxel. Export it as a label map.")
        labels = _colour_labels(stack.values)
    if labels.dtype.kind == "f":
        whole = np.rint(labels)
        if np.abs(labels - whole).max() > 1e-3 or (labels.any() and not whole.any()):
            raise InputError(f"{path} holds fractions, such as probabilities. Threshold it to 0 and 1 first.")
        labels = whole
    found = list(map(int, np.unique(labels[labels != 0])))
    if values and found and not set(values) & set(found):
        raise AbsentLabelsError(path, found, values)
    if not values and len(found) > 1:
        raise InputError(
            f"{path} holds several labels: {_listed(found)}. Say which to use with mask_values "
            f"(such as [{found[0]}] in a study, or --mask-values {found[0]} to score), "
            "or with segment for a 3D Slicer .seg.nrrd file."
        )
    return np.isin(labels, values) if values else labels != 0


def _slicer_foreground(
    path: Path, stack: Stack, numbers: Sequence[str], values: Sequence[int] | None, segment: str | None
) -> np.ndarray:
    """Segments that overlap lie in separate layers, where their label values may repeat."""
    names = {n: stack.tags[f"Segment{n}_Name"].strip() for n in numbers}
    labels = {n: int(stack.tags.get(f"Segment{n}_LabelValue", 1)) for n in numbers}
    if segment:
        chosen = [n for n in numbers if names[n].casefold() == segment.strip().casefold()]
    elif values:
        chosen = [n for n in numbers if labels[n] in values]
        chosen = chosen if len({labels[n] for n in chosen}) == len(chosen) else []
    else:
        chosen = list(numbers) if len(numbers) == 1 else []
    if not chosen:
        held = _listed(f"'{names[n]}' (label {labels[n]})" for n in numbers)
        lacking = f", but no '{segment}'" if segment else ""
        raise InputError(
            f"{path} holds the segments {held}{lacking}. Name the one to use with segment (--segment to "
            "score), or choose by mask_values if their labels differ."
        )
    mask = np.zeros(stack.values.shape[:3], bool)
    for n in chosen:
        # Slicer 4.10 and older give each segment a layer of its own, and record neither number.
        index = stack.tags.get(f"Segment{n}_Layer", n if stack.values.shape[-1] > 1 else 0)
        layer = stack.values[..., int(index)]
        mask |= layer == labels[n] if f"Segment{n}_LabelValue" in stack.tags else layer != 0
    return mask


def _match_in_space(
    path: Path, mask: np.ndarray, affine: np.ndarray, shape: tuple[int, ...], scan_affine: np.ndarray
) -> np.ndarray:
    to_scan = np.linalg.solve(scan_affine, affine)  # from the mask's indices to the scan's
    if mask.shape == shape and np.allclose(to_scan, np.eye(4), rtol=0, atol=1e-4):
        return mask
    fix = "Check that it belongs to this scan, and save it again with the scan's geometry."
    if is_rescaled(mask.shape, to_scan, shape):
        raise InputError(f"{path} has as many voxels as its scan, but another spacing. {fix}")
    centres = np.argwhere(mask) @ to_scan[:3, :3].T + to_scan[:3, 3]
    outside = ((centres < -0.501) | (centres > np.subtract(shape, 0.499))).any(axis=1)
    if outside.any():
        raise InputError(
            f"{path}: {outside.sum():,} of {len(centres):,} outlined voxels lie outside the scan. {fix}"
        )
    # 3D Slicer saves an empty segmentation as one voxel, which may lie anywhere.
    if mask.size > 1 and not shares_space(mask.shape, to_scan, shape):
        raise InputError(f"{path} lies wholly outside the scan. {fix}")
    matched = np.zeros(shape, bool)
    if not len(centres):
        return matched
    # Resample only the box around the outline, which is a small part of a long sweep.
    reach = np.abs(to_scan[:3, :3]).sum(axis=1)
    start = np.floor(centres.min(axis=0) - reach).clip(0).astype(int)
    box = matched[tuple(map(slice, start, np.ceil(centres.max(axis=0) + reach).astype(int) + 1))]
    to_mask = np.linalg.inv(to_scan)
    offset = to_mask[:3] @ [*start, 1]
    box[:] = ndimage.affine_transform(mask, to_mask[:3, :3], offset, box.shape, order=0, mode="grid-constant")
    if not box.any():
        raise InputError(f"{path}: the outline is smaller than one voxel of the scan. {fix}")
    return matched


def _match_by_shape(
    path: Path, mask: np.ndarray, before: np.ndarray | None, shape: tuple[int, ...]
) -> np.ndarray:
    if mask.shape == shape:
        return mask
    if before is not None:
        after = np.subtract(shape, mask.shape) - before
        if min(*before, *after) >= 0:
            return np.pad(mask, np.c_[before, after])
    raise InputError(
        f"{path} is {describe_shape(mask.shape)} (frames, rows, columns), but its scan is "
        f"{describe_shape(shape)}. Check that it belongs to this scan, and save it at the scan's full size."
    )


def _listed(items: Iterable[object]) -> str:
    words = list(map(str, items))
    more = f" and {len(words) - _LABELS_LISTED} more" if len(words) > _LABELS_LISTED else ""
    return ", ".join(words[:_LABELS_LISTED]) + more
