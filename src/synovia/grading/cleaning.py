"""Turn a scanner's screen into a picture of tissue, by the same rules for every vendor."""

from functools import reduce

import cv2
import numpy as np

from synovia.data.dicom import Box
from synovia.data.images import Picture
from synovia.grading.field import find_field
from synovia.grading.ink import find_colour_bars, find_ink

COLOUR = 40  # the spread between red, green and blue from which a pixel is coloured
PERCENTILES = (0.5, 99.5)
MAX_GAIN = 2  # so that a scan of little but fluid is not stretched into noise
EQUALISED_SHARE = 0.25


def cut_out_tissue(picture: Picture) -> tuple[np.ndarray, Box]:
    """The tissue field with its ink filled in, at full resolution, and where it lies in the picture."""
    rows, columns = picture.region or (slice(0, None), slice(0, None))
    # A DICOM's region often includes a margin and the scales, so the field is still sought inside it.
    brightness, colour = _brightness_and_colour(picture.pixels[rows, columns])
    coloured = colour >= COLOUR
    # Ink is sought before the crop, which can cut through a word.
    ink = find_ink(brightness, coloured, max(picture.pixels.shape))
    ink |= find_colour_bars(picture.pixels[rows, columns], coloured)
    down, across = find_field(brightness, ink)
    box = (
        slice(rows.start + down.start, rows.start + down.stop),
        slice(columns.start + across.start, columns.start + across.stop),
    )
    return _fill(picture.pixels[box], ink[down, across]), box


def even_out(pixels: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Soften the speckle of ``pixels``, and set their contrast by the grey levels of the picture ``like``.

    Both are uint8 (rows, columns, 3). Red, green and blue move together, so no hue changes, and the more
    colour a pixel has the less they move.
    """
    brightness, colour = _brightness_and_colour(pixels)
    smooth = cv2.bilateralFilter(brightness, d=5, sigmaColor=12, sigmaSpace=1.2)
    evened = np.maximum(cv2.LUT(smooth, _tone_curve(like)), colour)
    shift = (evened.astype(np.float32) - brightness) * (1 - np.minimum(colour, COLOUR) / np.float32(COLOUR))
    return (pixels + np.rint(shift).astype(np.int16)[..., None]).astype(np.uint8)


def _tone_curve(pixels: np.ndarray) -> np.ndarray:
    """A new level for each of the 256. One rising curve, so darker tissue stays darker all over the scan."""
    brightness, colour = _brightness_and_colour(pixels)
    levels = np.arange(256)
    counts = np.bincount(brightness[colour < COLOUR], minlength=256)
    black, white = np.searchsorted(counts.cumsum(), np.multiply(PERCENTILES, counts.sum() / 100))
    span = max(white - black, 255 / MAX_GAIN)
    stretched = np.clip((levels - black) / span, 0, 1)
    # Counts are capped, or a large black area would take most of the range.
    ranks = np.where(levels > black, counts.clip(max=2 * counts.sum() / span), 0).cumsum()
    equalised = stretched[white] * ranks / max(ranks[-1], 1)
    return np.rint(255 * (stretched + EQUALISED_SHARE * (equalised - stretched))).astype(np.uint8)


def _brightness_and_colour(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's brightest channel, and its lead over the darkest. Both are (rows, columns)."""
    if pixels.ndim == 2:
        return np.ascontiguousarray(pixels), np.zeros(pixels.shape, np.uint8)
    channels = cv2.split(pixels)
    brightness = reduce(np.maximum, channels)
    return brightness, brightness - reduce(np.minimum, channels)


def _fill(pixels: np.ndarray, ink: np.ndarray) -> np.ndarray:
    """Paint over the ink with the tissue around it."""
    filled = pixels.copy()
    for outline in cv2.findContours(ink.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, width, height = cv2.boundingRect(outline)
        box = np.s_[max(0, top - 3) : top + height + 3, max(0, left - 3) : left + width + 3]
        # Painted in grey, so that no flow is made up.
        grey = filled[box] if pixels.ndim == 2 else reduce(np.minimum, cv2.split(filled[box]))
        patch = cv2.inpaint(grey, ink[box].astype(np.uint8), 1, cv2.INPAINT_NS)[ink[box]]
        filled[box][ink[box]] = patch if pixels.ndim == 2 else patch[:, None]
    return filled
