"""Fill in the frames between outlines: by plain interpolation, or by a network that the outlines correct.

Masks are boolean (frames, rows, columns). Only their ``drawn`` frames are read, and those never change.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy import ndimage


def interpolated(mask: np.ndarray, drawn: Sequence[int], aspect: float) -> np.ndarray:
    """The baseline, which never sees the scan: blend the outlines' signed distances to their edges."""
    filled = mask.copy()
    for ends, shares in _gaps(drawn, len(mask)):
        first, last = (_signed_distance(mask[end], aspect) if end in drawn else None for end in ends)
        # Towards a frame with no outline, the other one shrinks to nothing.
        if first is None and last is not None:
            first = last - last.max()
        if last is None and first is not None:
            last = first - first.max()
        for frame, share in shares.items():
            filled[frame] = False if first is None or last is None else first + share * (last - first) > 0
    return filled


def corrected(mask: np.ndarray, drawn: Sequence[int], probability: np.ndarray) -> np.ndarray:
    """The network's outline, after adding its errors on the drawn frames, interpolated along the sweep.

    A network that misreads one joint tends to misread its next frames in the same way. Pieces that touch
    no drawn outline are dropped.
    """
    filled = mask.copy()
    for ends, shares in _gaps(drawn, len(mask)):
        first, last = (mask[end] - probability[end].astype(np.float32) if end in drawn else 0 for end in ends)
        for frame, share in shares.items():
            filled[frame] = probability[frame] + (1 - share) * first + share * last > 0.5
    pieces, count = ndimage.label(filled)
    is_anchored = np.zeros(count + 1, bool)
    is_anchored[pieces[list(drawn)]] = True
    return filled & is_anchored[pieces]


def _gaps(drawn: Sequence[int], frames: int) -> Iterator[tuple[tuple[int, int], dict[int, float]]]:
    """Each stretch of unknown frames: its two ends, and each frame's share of the way between them.

    Beyond the first and the last drawn frame, the other end lies where the next would have been drawn.
    """
    reach = int(max(np.diff(drawn), default=1))
    reach = reach if reach > 1 else max(1, frames // 2)
    for start, stop in pairwise([drawn[0] - reach, *drawn, drawn[-1] + reach]):
        unknown = range(start + 1 if start in drawn else 0, stop if stop in drawn else frames)
        if unknown:
            yield (
                (start, stop),
                {frame: min(max((frame - start) / (stop - start), 0), 1) for frame in unknown},
            )


def _signed_distance(outline: np.ndarray, aspect: float) -> np.ndarray | None:
    """Each pixel's distance to the edge of ``outline`` (rows, columns), positive inside; None if empty."""
    if not outline.any():
        return None
    inside = ndimage.distance_transform_edt(np.pad(outline, 1), sampling=(aspect, 1))[1:-1, 1:-1]
    return inside - ndimage.distance_transform_edt(~outline, sampling=(aspect, 1))
