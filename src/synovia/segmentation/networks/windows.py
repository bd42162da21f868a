"""Which tokens attend to which in a Swin block, worked out once for each grid.

Swin is defined by padding the grid to whole windows, rolling it by the shift, and masking the pairs
that the roll brings together. That is the same as cutting the grid into boxes, which are smaller at its
borders, and attending within each box. Here boxes of one shape form a group, so no mask is needed and
no work goes on masked pairs or on padding, which on a small volume are most of the arithmetic.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, product

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True)
class WindowGroup:
    """Windows of one shape, each holding N tokens and P places of padding."""

    count: int
    tokens: int
    offsets: Tensor  # (N, N + P): where each pair's relative position is in the bias table


@dataclass(frozen=True)
class WindowLayout:
    order: Tensor  # (D × H × W,): the grid's tokens, group by group and window by window
    inverse: Tensor  # (D × H × W,): the order that puts them back
    groups: list[WindowGroup]


@lru_cache(maxsize=64)
@torch.inference_mode(False)  # A tensor cached during inference must still be usable in training.
def window_layout(grid: tuple[int, ...], window: int, shift: int, device: torch.device) -> WindowLayout:
    """Sort the tokens of a (D, H, W) ``grid`` into groups of equal windows."""
    groups, members = [], []
    for cuts in product(*(_cut_axis(length, window, shift).items() for length in grid)):
        sides, starts = zip(*cuts, strict=True)
        filled, padded = zip(*sides, strict=True)
        places = np.indices(padded).reshape(3, -1)
        is_token = (places < np.array(filled)[:, None]).all(axis=0)
        tokens, keys = places[:, is_token], places[:, np.argsort(~is_token, kind="stable")]
        corners = np.array(list(product(*starts))).T
        members.append(np.ravel_multi_index(tuple(corners[:, :, None] + tokens[:, None]), grid).ravel())
        relative = tokens[:, :, None] - keys[:, None] + window - 1
        offsets = np.ravel_multi_index(tuple(relative), (2 * window - 1,) * 3)
        groups.append(WindowGroup(corners.shape[1], tokens.shape[1], torch.as_tensor(offsets, device=device)))
    order = torch.as_tensor(np.concatenate(members), device=device)
    return WindowLayout(order, order.argsort(), groups)


def _cut_axis(length: int, window: int, shift: int) -> dict[tuple[int, int], list[int]]:
    """Where windows start along one axis, keyed by their length without and with padding."""
    if length <= window:  # One window spans the axis, so it is neither shifted nor padded.
        return {(length, length): [0]}
    padded = length + -length % window
    starts = defaultdict(list)
    for start, stop in pairwise(sorted({0, *range(shift, padded, window), padded})):
        if start < length:
            starts[min(stop, length) - start, stop - start].append(start)
    return starts
