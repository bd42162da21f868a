"""Find the tissue field on a scanner's screen. When in doubt, the box is the larger one."""

import cv2
import numpy as np
from scipy import ndimage

from synovia.data.dicom import Box

NOISE = 2  # grey levels by which a compressed flat colour varies
DARK = 12
JPEG_BLOCK = 8  # how far compression can smear an edge
FLAT_SHARE = 0.5  # of a row or column that has one level, if that level is the screen's own
CELLS = 240  # along the longer side of the reduced copy


def find_field(brightness: np.ndarray, ink: np.ndarray) -> Box:
    """The box around the tissue in ``brightness``, uint8 (rows, columns); all of it if there is none."""
    rows, columns = brightness.shape
    step = max(1, round(max(rows, columns) / CELLS))
    black = min(np.percentile(brightness[::step, ::step], 2), DARK)  # not every screen's black is 0
    brightness = cv2.LUT(brightness, (np.arange(256) - black).clip(0).astype(np.uint8))
    row_levels, column_levels = _flat_levels(brightness[:, ::step]), _flat_levels(brightness[::step].T)
    lit = brightness > NOISE
    for levels, lines, lit_lines in (row_levels, brightness, lit), (column_levels, brightness.T, lit.T):
        panel = levels > NOISE
        lit_lines[panel] &= np.abs(lines[panel] - levels[panel, None]) > NOISE
    lit[:, _gutters(brightness[::step])] = False

    # Strokes of text and scales are too thin to survive this, and speckle is not.
    reach = step + 1
    solid = cv2.erode(lit.view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8))[::step, ::step]
    patches = _patches(solid, brightness[::step, ::step], ink[::step, ::step])
    if not len(patches) or patches[:, cv2.CC_STAT_AREA].max() < 0.01 * solid.size:
        return slice(0, rows), slice(0, columns)
    left, top, right, bottom = _tissue_corners(patches) * step
    lit &= ~ink
    across = _widen(left, right - step + 1, _share(lit[top:bottom], axis=0) > 0.05)
    down = _widen(top, bottom - step + 1, _share(lit[:, across], axis=1) > 0.05)
    if edge := _sharp_end(brightness[:, across], ink[:, across], down):
        return slice(down.start, edge), across
    # Echoes that fade away do not show where the field ends, so the dark below them is kept.
    banners = np.flatnonzero(row_levels[down.stop :])
    return slice(down.start, down.stop + int(banners[0]) if len(banners) else rows), across


def _flat_levels(lines: np.ndarray) -> np.ndarray:
    """The level of each line that crosses a banner, panel or margin, and 0 for the others."""
    lines = np.ascontiguousarray(lines)
    middle = np.sort(lines, axis=1, kind="stable")[:, lines.shape[1] // 2]
    # Deep tissue can be nearly as even as a banner, but it is dark.
    flat = (_share(lines == middle[:, None], axis=1) > FLAT_SHARE) & (middle > DARK)
    if not flat.any():
        return np.zeros(len(lines), np.int16)
    # A few flat lines amid tissue are the side of a Doppler box, or a bone that is as white as can be.
    thick = ndimage.binary_opening(flat, np.ones(9), border_value=1)
    return np.where(flat & thick, middle, 0).astype(np.int16)


def _share(marked: np.ndarray, axis: int) -> np.ndarray:
    """The mean of a bool array, which NumPy is slow to take."""
    return (
        cv2.reduce(marked.view(np.uint8), axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel() / marked.shape[axis]
    )


def _gutters(brightness: np.ndarray) -> np.ndarray:
    """The columns far darker than one close by: the gap beside a field or a bar, however noisy."""
    level = brightness.mean(axis=0)
    return level < 0.25 * ndimage.maximum_filter(ndimage.grey_opening(level, 5), 7)


def _patches(solid: np.ndarray, brightness: np.ndarray, ink: np.ndarray) -> np.ndarray:
    """A row of (left, top, width, height, area) for each patch, except lesser ones that look drawn."""
    _, labels, patches, _ = cv2.connectedComponentsWithStats(solid)
    even = (np.diff(brightness, axis=1, prepend=np.uint8(0)) == 0) & (brightness > DARK)
    drawn, area = np.bincount(labels[even | ink], minlength=len(patches))[1:], patches[1:, cv2.CC_STAT_AREA]
    return patches[1:][(drawn < 0.5 * area) | (area == area.max(initial=0))]


def _tissue_corners(patches: np.ndarray) -> np.ndarray:
    """Left, top, right and bottom of the tissue, from rows of (left, top, width, height, area)."""
    corners = np.c_[patches[:, :2], patches[:, :2] + patches[:, 2:4]]
    area, width = patches[:, cv2.CC_STAT_AREA], patches[:, cv2.CC_STAT_WIDTH]
    # Shadows and fluid can cut the tissue in parts. Bars are narrow, and logos small.
    main = (area >= 0.1 * area.max()) & (width >= 0.15 * width[area.argmax()])
    left, top = corners[main, :2].min(axis=0)
    right, bottom = corners[main, 2:].max(axis=0)
    overlapping = (corners[:, 0] < right) & (corners[:, 2] > left)
    layers = overlapping & (width > 0.5 * (right - left)) & (patches[:, cv2.CC_STAT_HEIGHT] > 1)
    beside = (corners[:, 1] < bottom) & (corners[:, 3] > top) & (width > 0.1 * (right - left))
    kept = corners[main | layers | (beside & (area >= 0.02 * area.max()))]
    return np.r_[kept[:, :2].min(axis=0), kept[:, 2:].max(axis=0)]


def _widen(start: int, stop: int, lit: np.ndarray) -> slice:
    """Move both ends outwards, up to the first line that is not ``lit``."""
    unlit = np.r_[-1, np.flatnonzero(~lit), len(lit)]
    return slice(int(unlit[unlit < start][-1]) + 1, int(unlit[unlit >= stop][0]))


def _sharp_end(brightness: np.ndarray, ink: np.ndarray, down: slice) -> int | None:
    """The row near the end of ``down`` at which the echoes stop at once, if there is one."""
    first = max(down.start, down.stop - 2 * JPEG_BLOCK)
    near = slice(first, down.stop + 2 * JPEG_BLOCK)
    clear = ~ink[near].any(axis=0)
    if not clear.any():
        return None
    level = brightness[near, clear].mean(axis=1)
    for row in range(4, min(down.stop - first + 1, len(level))):
        if level[row - 4 : row].min() > 1 + 4 * max(level[row], level[row:].mean()):
            return first + row
    return None
