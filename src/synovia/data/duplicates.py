"""Find the same scan twice, also after it was re-encoded, resized, brightened or written on.

Two scans of one joint share their anatomy but never their speckle. A fingerprint is therefore the sign of
the fine texture in the middle of a scan, away from the scanner's border and most of its text.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

SAME_FROM = 0.55  # of `likeness`, in the wide gap between copies and merely similar scans
_GRID = {2: (41, 41), 3: (5, 21, 21)}  # by the number of axes; either gives _CELLS differences
_CELLS = 1600
_MARGIN = 0.12
_FAINTEST = 0.01  # in standard deviations of the scan; anything fainter could be rounding
_WRITING_FROM = 1.2
_FEWEST_CELLS = 200  # that are clear; fewer could agree by chance
_SHUFFLES, _NEIGHBOURS = 48, 4


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """``digests`` match exact copies, which is all that is left for a scan too plain to have a texture."""

    digests: tuple[str, ...]
    texture: np.ndarray  # uint64 (2, words): a bit for each cell's sign, and one for whether it is clear


def miniature(scan: np.ndarray) -> np.ndarray:
    """The middle of a grey picture (rows, columns) or a volume (frames, rows, columns), in a few cells.

    A picture's cells are NaN where they hold writing, which all of a scanner's screens may share.
    """
    values = scan.astype(np.float32)
    mean = _per_cell(_mean, values)
    if scan.ndim == 2:
        # Strokes on a plain ground leave the mean close to one extreme. Speckle spreads both ways.
        room = np.minimum(mean - _per_cell(_lowest, scan), _per_cell(_highest, scan) - mean)
        variance = _per_cell(_mean, np.square(values, out=values)) - mean**2
        mean[variance > np.maximum(room, 1) ** 2 * _WRITING_FROM] = np.nan
    return mean


def fingerprint(cells: np.ndarray, file_digest: str) -> Fingerprint:
    """Of a scan, from its ``miniature``."""
    # A difference along every axis is blind to what scans share: layers of tissue, shadows, straight lines,
    # and the writing that stays put through a sweep.
    texture = cells
    for axis in range(cells.ndim):
        texture = np.diff(texture, axis=axis)
    contrast = np.nan_to_num(cells).std()
    signs = np.where(abs(texture) > _FAINTEST * contrast, np.sign(texture), 0)
    clear = np.count_nonzero(signs)
    is_smooth = np.sum(signs[..., 1:] * signs[..., :-1]) > 0.6 * clear  # a drawn shape, not speckle
    bits = np.zeros((2, _CELLS), bool)
    if clear >= _FEWEST_CELLS and not is_smooth:
        bits[:, : signs.size] = texture.ravel() > 0, signs.ravel() != 0
    # Scans that show nothing in these cells may differ elsewhere.
    values = [hashlib.sha256(cells.tobytes()).hexdigest()] if contrast else []
    return Fingerprint((file_digest, *values), np.packbits(bits, axis=1).view(np.uint64))


def likeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The correlation (...) of textures (..., 2, words): 1 for a copy, about 0 for another scan."""

    def count(bits: np.ndarray) -> np.ndarray:
        return np.bitwise_count(bits).sum(axis=-1, dtype=np.int64)

    both_clear = first[..., 1, :] & second[..., 1, :]
    differing = count((first[..., 0, :] ^ second[..., 0, :]) & both_clear)
    scale = np.sqrt(count(first[..., 1, :]) * count(second[..., 1, :]))
    return (count(both_clear) - 2 * differing) / np.maximum(scale, 1)


def find_repeats(prints: Sequence[Fingerprint]) -> list[list[int]]:
    """The positions in ``prints`` of each scan that occurs more than once, in n log n time."""
    if not prints:
        return []
    first_with: dict[str, int] = {}
    exact = [
        (first_with.setdefault(digest, position), position)
        for position, each in enumerate(prints)
        for digest in each.digests
    ]
    pairs = np.hstack([np.transpose(exact), *_alike_pairs(np.stack([each.texture for each in prints]))])
    links = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(len(prints), len(prints)))
    groups: dict[int, list[int]] = {}
    for position, label in enumerate(connected_components(links, directed=False)[1]):
        groups.setdefault(label, []).append(position)
    return [group for group in groups.values() if len(group) > 1]


def _alike_pairs(textures: np.ndarray) -> Iterator[np.ndarray]:
    """Yield positions (2, pairs). Sorted by any few of their bits, copies often land side by side."""
    signs = np.unpackbits(textures[:, 0].copy().view(np.uint8), axis=1)
    random = np.random.default_rng(0)
    for _ in range(_SHUFFLES):
        keys = np.packbits(signs[:, random.choice(_CELLS, 64, replace=False)], axis=1)
        order = np.lexsort(keys.T[::-1])
        ranked = textures[order]
        for step in range(1, _NEIGHBOURS + 1):
            is_same = likeness(ranked[:-step], ranked[step:]) >= SAME_FROM
            yield np.stack([order[:-step][is_same], order[step:][is_same]])


def _per_cell(summarise: Callable[[np.ndarray, int], np.ndarray], values: np.ndarray) -> np.ndarray:
    """``summarise(values, cells)`` along each axis."""
    for cells in _GRID[values.ndim]:  # each pass shrinks the first axis and moves it to the end
        values = np.moveaxis(summarise(values, min(cells, len(values))), 0, -1)
    return values


def _mean(values: np.ndarray, cells: int) -> np.ndarray:
    shares, _ = _cut(len(values), cells)
    return (shares @ values.reshape(len(values), -1)).reshape(cells, *values.shape[1:])


def _lowest(values: np.ndarray, cells: int) -> np.ndarray:
    return values[_cut(len(values), cells)[1]].min(axis=0)


def _highest(values: np.ndarray, cells: int) -> np.ndarray:
    return values[_cut(len(values), cells)[1]].max(axis=0)


@lru_cache
def _cut(pixels: int, cells: int) -> tuple[csr_array, np.ndarray]:
    """Each pixel's share in each cell (cells, pixels), and the pixels that each cell touches (few, cells).

    Edges cut through pixels, so that resizing moves none.
    """
    edges = pixels * np.linspace(_MARGIN, 1 - _MARGIN, cells + 1)
    width = edges[1] - edges[0]
    shares = np.diff(np.clip(edges[:, None] - np.arange(pixels), 0, 1), axis=0) / width
    touched = np.linspace(edges[:-1], edges[1:], int(width) + 2).astype(int)
    return csr_array(shares.astype(np.float32)), touched
