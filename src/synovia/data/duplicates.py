"""Find the same scan twice, also after it was re-encoded, resized, brightened or written on.

Two scans of one joint share their anatomy but never their speckle. A fingerprint is therefore the sign of
the fine texture in the middle of a scan, away from the scanner's border and most of its text.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

SAME_FROM = 0.5  # of `likeness`, in the wide gap between copies and merely similar scans
_GRID = {2: (41, 41), 3: (4, 21, 21)}  # by the number of axes; either gives _CELLS differences
_CELLS = 1600
_MARGIN = 0.12
_FAINTEST = 0.01  # in standard deviations of the scan; anything fainter could be rounding
_FEWEST_CELLS = 300
_SHUFFLES, _NEIGHBOURS = 48, 4


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """``digests`` match exact copies, which is all that is left for a scan too plain to have a texture."""

    digests: tuple[str, ...]
    texture: np.ndarray  # uint64 (2, words): a bit for each cell's sign, and one for whether it is clear


def fingerprint(scan: np.ndarray, file_digest: str) -> Fingerprint:
    """Of a grey picture (rows, columns) or a volume (frames, rows, columns)."""
    cells = _averaged_middle(scan)
    # The mixed difference is blind to layers of tissue, shadows and straight lines, which scans share.
    texture = np.diff(np.diff(cells, axis=-1), axis=-2)
    signs = np.sign(texture) * (abs(texture) > _FAINTEST * cells.std())
    clear = np.count_nonzero(signs)
    is_smooth = np.sum(signs[..., 1:] * signs[..., :-1]) > 0.4 * clear  # a drawn shape, not speckle
    bits = np.zeros((2, _CELLS), bool)
    if clear >= _FEWEST_CELLS and not is_smooth:
        bits[:, : signs.size] = texture.ravel() > 0, signs.ravel() != 0
    # Scaling makes all blank scans equal, whatever their files held.
    values = [hashlib.sha256(scan.tobytes()).hexdigest()] if np.ptp(scan) else []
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


def _averaged_middle(scan: np.ndarray) -> np.ndarray:
    cells = scan.astype(np.float32)
    for count in _GRID[scan.ndim]:  # each pass shrinks the first axis and moves it to the end
        margin = int(_MARGIN * len(cells))
        middle = cells[margin : len(cells) - margin]
        edges = np.linspace(0, len(middle), min(count, len(middle)) + 1).astype(int)
        cells = np.moveaxis(np.add.reduceat(middle, edges[:-1]), 0, -1) / np.diff(edges)
    return cells
