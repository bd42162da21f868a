"""3×3×3 convolution by Winograd's minimal filtering, F(4×4×4, 3×3×3), for the CPU.

The output is cut into tiles of 4×4×4 voxels, each of which depends on 6×6×6 of the input. Transformed
along each axis, the convolution of a tile is 216 products of channels by weights, where the direct
one takes 1,728. See Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks" (2016).
Feature maps are (B, C, D, H, W), stored channels-last.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.utils.flop_counter import register_flop_formula

TILE, REACH = 4, 6
# With infinity, where the polynomials are evaluated. These round far less than the customary 0, ±1, ±2.
_POINTS = np.array([0, 2 / 3, -2 / 3, 3 / 2, -3 / 2])
# How many transformed values are worked on at once: few enough to stay in the processor's cache.
_VALUES_PER_CHUNK = 2**20
_FEWEST_TILES = 64  # in a chunk, or reading the weights would outweigh using them


def _evaluation(terms: int) -> np.ndarray:
    """The matrix (6, terms) from a polynomial's coefficients to its values at the points."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


def _constant(matrix: np.ndarray) -> Tensor:
    with torch.inference_mode(False):
        return torch.tensor(matrix, device="cpu")


_FROM_REACH = _constant(np.linalg.inv(_evaluation(REACH)).T)  # (6, 6)
_FROM_TILE = _constant(_evaluation(TILE))  # (6, 4)
_FROM_KERNEL = _constant(_evaluation(3))  # (6, 3)


def winograd_convolution(x: Tensor, weight: Tensor, dilation: int = 1) -> Tensor:
    """Convolve ``x`` with ``weight`` (C', C, 3, 3, 3), zero-padded. ``dilation`` applies within frames."""
    return _Convolution.apply(x.movedim(1, -1), weight, dilation).movedim(-1, 1)


def count_tiles(grid: Sequence[int], dilation: int) -> int:
    """How many tiles cover a ``grid`` (D, H, W)."""
    return math.prod(_whole_tiles(grid, dilation)) // TILE**3


class _Convolution(torch.autograd.Function):
    """On tokens (B, D, H, W, C). Only the input is kept for the backward pass, as in a direct convolution."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, dilation: int) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.dilation = dilation
        return torch.ops.synovia.winograd(x, weight.permute(2, 3, 4, 1, 0), dilation, None)[0]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        x, weight = ctx.saved_tensors
        mirrored = weight.permute(2, 3, 4, 0, 1).flip(0, 1, 2)
        grad_x, products = torch.ops.synovia.winograd(grad, mirrored, ctx.dilation, x)
        grad_mirrored = _transform(_FROM_KERNEL.T, products).view(mirrored.shape)
        return grad_x, grad_mirrored.flip(0, 1, 2).permute(3, 4, 0, 1, 2), None


# As one operator it is counted as the convolution that it stands for, so MACs are the same on any device.
torch.library.define("synovia::winograd", "(Tensor x, Tensor kernel, int d, Tensor? y) -> (Tensor, Tensor)")


@register_flop_formula(torch.ops.synovia.winograd)
def _nominal_flops(x: torch.Size, kernel: torch.Size, _: int, others: torch.Size | None, **_out: Any) -> int:
    return 2 * math.prod(x[:-1]) * math.prod(kernel) * (1 if others is None else 2)


def _convolve(
    x: Tensor, kernel: Tensor, dilation: int, correlate_with: Tensor | None
) -> tuple[Tensor, Tensor]:
    """Convolve tokens with ``kernel`` (3, 3, 3, C, C').

    Also returns the transformed correlation (216, C, C') of ``x`` with other tokens (B, D, H, W, C'),
    which is what the weights' gradient needs, and shares the dearest transform.
    """
    batch, frames, rows, columns, _ = x.shape
    kernel = _transform(_FROM_KERNEL, kernel.flatten(0, 2))
    out = x.new_empty(batch, *_whole_tiles(x.shape[1:4], dilation), kernel.shape[-1])
    products = kernel.new_zeros(0 if correlate_with is None else kernel.shape)

    values_per_tile = REACH**3 * max(kernel.shape[1:])
    all_tiles = batch * count_tiles(x.shape[1:4], dilation)
    most_tiles = min(all_tiles, max(_FEWEST_TILES, _VALUES_PER_CHUNK // values_per_tile))
    # Fresh memory for each step would cost more than the step's arithmetic.
    first, second, third = x.new_empty(3, most_tiles * values_per_tile)
    # For the same reason, only a slab of frames is padded at a time.
    thickness = TILE * max(1, most_tiles * out.shape[1] // (TILE * all_tiles))
    paired_slabs = None if correlate_with is None else _slabs(correlate_with, thickness, dilation)
    for reaches, tiles in zip(
        _slabs(x, thickness, dilation, margin=1), _slabs(out, thickness, dilation), strict=True
    ):
        others = next(paired_slabs) if paired_slabs else None
        for part in _chunks(tiles.shape[3:-1], most_tiles):
            chunk = (slice(None),) * 3 + part
            transformed = _transform(_FROM_REACH, _copy(reaches[chunk], second), first, second)
            if others is not None:
                paired = _transform(_FROM_TILE, _copy(others[chunk], third), second, third)
                products.baddbmm_(transformed.mT, paired)
            convolved = _transform(_FROM_TILE.T, _multiply(transformed, kernel, second), first, second)
            tiles[chunk] = convolved.view(tiles[chunk].shape)
    return out[:, :frames, :rows, :columns].contiguous(), products


torch.library.impl("synovia::winograd", "cpu", _convolve)


def _transform(
    matrix: Tensor, blocks: Tensor, out: Tensor | None = None, spare: Tensor | None = None
) -> Tensor:
    """Apply ``matrix`` (m, n) along each axis of cubic ``blocks``: (n × n × n, ..., C) to (m³, N, C).

    ``out`` and ``spare`` are flat memory to work in; ``blocks`` may lie in ``spare``.
    """
    matrix, (m, n), channels = matrix.to(blocks.dtype), matrix.shape, blocks.shape[-1]
    for batch, memory in ((1, out), (m, spare), (m * m, out)):
        blocks = _multiply(matrix.expand(batch, m, n), blocks.reshape(batch, n, -1), memory)
    return blocks.view(m**3, -1, channels)


def _multiply(left: Tensor, right: Tensor, memory: Tensor | None) -> Tensor:
    shape = *left.shape[:2], right.shape[2]
    return torch.bmm(left, right, out=None if memory is None else memory[: math.prod(shape)].view(shape))


def _copy(blocks: Tensor, memory: Tensor) -> Tensor:
    return memory[: blocks.numel()].view(blocks.shape).copy_(blocks)


def _whole_tiles(grid: Sequence[int], dilation: int) -> list[int]:
    """Round a ``grid`` (D, H, W) up to whole tiles."""
    return [side + -side % (TILE * step) for side, step in zip(grid, (1, dilation, dilation), strict=True)]


def _slabs(x: Tensor, thickness: int, dilation: int, margin: int = 0) -> Iterator[Tensor]:
    """The ``_blocks`` of tokens, ``thickness`` frames at a time. Any that need padding share one buffer."""
    (batch, *grid, channels), whole = x.shape, _whole_tiles(x.shape[1:4], dilation)
    if not margin and grid == whole:
        yield from (_blocks(slab, dilation, margin) for slab in x.split(thickness, dim=1))
        return
    edge = margin * dilation
    padded = x.new_zeros(batch, thickness + 2 * margin, whole[1] + 2 * edge, whole[2] + 2 * edge, channels)
    inside = padded[:, :, edge : edge + grid[1], edge : edge + grid[2]]
    for start in range(0, whole[0], thickness):
        frames = x[:, max(0, start - margin) : start + thickness + margin]
        first = max(0, margin - start)
        inside[:, first : first + frames.shape[1]] = frames
        inside[:, first + frames.shape[1] :] = 0
        yield _blocks(padded[:, : whole[0] - start + 2 * margin], dilation, margin)


def _blocks(x: Tensor, dilation: int, margin: int) -> Tensor:
    """View padded tokens as tiles with a ``margin`` around each: (n, n, n, B, five axes of tiles, C).

    A dilated convolution is a plain one on each of the grids that its rows and columns interleave.
    """
    x = x.unflatten(3, (-1, dilation)).unflatten(2, (-1, dilation))
    for axis in (1, 2, 4):
        x = x.unfold(axis, TILE + 2 * margin, TILE)
    return x.movedim((-3, -2, -1), (0, 1, 2))


def _chunks(shape: Sequence[int], most: int) -> Iterator[tuple[slice, ...]]:
    """Cut an array of ``shape`` into even boxes of at most ``most`` items."""
    if (inner := math.prod(shape[1:])) > most:
        for index in range(shape[0]):
            yield from ((slice(index, index + 1), *box) for box in _chunks(shape[1:], most))
    else:
        step = math.ceil(shape[0] / math.ceil(shape[0] / (most // inner)))
        yield from ((slice(start, start + step),) for start in range(0, shape[0], step))
