"""Find what the scanner drew over the tissue: text, callipers, scales and the Doppler box.

The beam is wider than its pulse is long, so every echo is smeared sideways: bone and fascia can be thin
from top to bottom, but no tissue is both tall and thin. The upright strokes of letters and marks are.
"""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

CONTRAST = 55  # grey levels by which a stroke outshines both of its sides
FAINTEST_INK = 110


def find_ink(brightness: np.ndarray, coloured: np.ndarray, screen: int) -> np.ndarray:
    """Mark the ink in ``brightness``, uint8 (rows, columns), cut from a ``screen`` that many pixels long.

    What is ``coloured`` may be blood flow, so it counts as ink only in a long ruled line.
    """
    reach = max(2, round(screen / 350))  # half the width of the boldest stroke
    upright = _ridges(brightness, reach, axis=1)
    ruled = _ruled_lines(brightness, upright, coloured, reach, length=max(20, screen // 14))
    ruled |= _grown(ruled, reach - 1) & ~coloured
    strokes = (upright > CONTRAST) & (brightness > FAINTEST_INK) & ~coloured & ~ruled
    return ruled | (
        _marks(brightness, strokes, strokes & (upright > 2 * CONTRAST), reach, screen) & ~coloured
    )


def _ridges(brightness: np.ndarray, reach: int, axis: int) -> np.ndarray:
    """How much brighter each pixel is than both of those ``reach`` away along ``axis``."""
    sides = np.zeros((1, 2 * reach + 1), np.uint8)
    sides[0, [0, -1]] = 1
    return cv2.subtract(brightness, cv2.dilate(brightness, sides if axis else sides.T))


def _ruled_lines(
    brightness: np.ndarray, upright: np.ndarray, coloured: np.ndarray, reach: int, length: int
) -> np.ndarray:
    """Straight upright lines, and the level ones that meet them, which a flat bone does not."""
    posts = _runs(upright > CONTRAST // 2, (length, 1))
    if not posts.any():
        return posts
    beams = _runs(_ridges(brightness, reach, axis=0) > CONTRAST // 2, (1, length))
    even = cv2.morphologyEx(brightness, cv2.MORPH_GRADIENT, np.ones((1, 3), np.uint8)) < CONTRAST // 4
    # A line goes on where bright tissue hides it, so it is followed by its own even level.
    ink = brightness[posts]
    same = cv2.inRange(brightness, float(np.median(ink)) - 12, float(np.median(ink)) + 12) > 0
    lines = (posts & ~coloured) | (_runs(same, (length, 1)) & posts.any(axis=0))
    level = _runs(same & even, (1, length)) & beams.any(axis=1, keepdims=True)
    count, labels = cv2.connectedComponents(_grown(lines | level, reach + 1).view(np.uint8))
    joined = np.bincount(labels[posts], minlength=count) > 0
    lines[level] |= joined[labels[level]]
    return lines


def _marks(
    brightness: np.ndarray, strokes: np.ndarray, bold: np.ndarray, reach: int, screen: int
) -> np.ndarray:
    """Whole words, so that neither their outline nor a plate behind them stays, and single marks."""
    ink = np.zeros(strokes.shape, bool)
    tall = _runs(strokes, (reach + 2, 1)) | _runs(bold, (3, 1))
    if not tall.any():
        return ink
    # Round and slanting letters have no tall stroke, so they are found beside those that have.
    strokes = strokes & _grown(tall, reach + 1, 24 * reach)
    words = _grown(strokes, 0, 5 * reach).view(np.uint8)
    margin = 2 * reach + 1
    for outline in cv2.findContours(words, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, width, height = cv2.boundingRect(outline)
        if height <= reach + 1:
            continue
        box = np.s_[max(0, top - margin) : top + height + margin, max(0, left - reach) : left + width + reach]
        level = np.percentile(brightness[box][strokes[box]], 75)
        if np.median(brightness[box]) > level - CONTRAST:
            continue
        if height < screen / 20 and strokes[box].sum() > 5 * height:
            plate = max(margin, height // 2)
            ink[max(0, top - plate) : top + height + plate, box[1]] = True
            continue
        if not bold[box].any():  # a faint stroke on its own may be a steep fascia
            continue
        # A calliper often lies on bone, so only its own thin arms go, and a scale's tick beside its number.
        box = np.s_[box[0], max(0, left - 2 * margin) : left + width + 2 * margin]
        arms = (_ridges(brightness[box], reach, axis=0) > CONTRAST) & (abs(brightness[box] - level) < 30)
        core = _grown(strokes[box], reach) & (brightness[box] > level - CONTRAST)
        ink[box] |= _grown(strokes[box] | core | arms, reach - 1)
    return ink


def _runs(marked: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The marked pixels that lie in a wholly marked rectangle of ``shape``."""
    kernel = np.ones((shape[0] | 1, shape[1] | 1), np.uint8)
    return _near_marks(marked, kernel, partial(cv2.morphologyEx, op=cv2.MORPH_OPEN, borderValue=0))


def _grown(marked: np.ndarray, rows: int, columns: int | None = None) -> np.ndarray:
    kernel = np.ones((2 * rows + 1, 2 * (columns or rows) + 1), np.uint8)
    return _near_marks(marked, kernel, cv2.dilate)


def _near_marks(marked: np.ndarray, kernel: np.ndarray, operate: Callable[..., np.ndarray]) -> np.ndarray:
    """``operate`` on the rows that ``kernel`` reaches from a mark. Ink is rare, and the rest stay blank."""
    has_mark = np.asarray(marked.any(axis=1, keepdims=True))
    in_reach = cv2.dilate(has_mark.view(np.uint8), kernel[:, :1]).ravel().view(bool)
    result = np.zeros(marked.shape, bool)
    if in_reach.any():
        result[in_reach] = operate(marked[in_reach].view(np.uint8), kernel=kernel).view(bool)
    return result


def find_colour_bars(pixels: np.ndarray, coloured: np.ndarray) -> np.ndarray:
    """Mark the rectangles whose colour changes down them but not across, as no flow does."""
    bars = np.zeros(coloured.shape, bool)
    if not coloured.any():
        return bars
    solid = _runs(coloured, (9, 5)).view(np.uint8)
    for outline in cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, width, height = cv2.boundingRect(outline)
        inside = pixels[top : top + height, left + 1 : left + width - 1]
        across, down = np.median(inside.std(axis=1).max(axis=-1)), inside.std(axis=0).max(axis=-1).mean()
        square_cornered = solid[top : top + height, left : left + width].mean() > 0.9
        if square_cornered and height > max(width, len(pixels) / 20) and down > 10 + 5 * across:
            # A bar runs on into black, which is not coloured.
            bars[
                max(0, top - height // 4) : top + height + height // 4, max(0, left - 4) : left + width + 4
            ] = True
    return bars
