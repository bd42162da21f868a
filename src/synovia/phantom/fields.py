"""Smooth random fields and soft shapes, defined in space so that any grid samples the same tissue."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]

WAVES = 40


class RandomField:
    """A nearly Gaussian field of unit variance: a sum of plane waves.

    ``grain`` is the size of its features along the limb, across it and in depth.
    """

    def __init__(self, rng: np.random.Generator, grain: tuple[float, float, float]) -> None:
        self.wavenumbers = (rng.standard_normal((3, WAVES)) / np.array(grain)[:, None]).astype(np.float32)
        self.phases = rng.uniform(0, 2 * np.pi, WAVES).astype(np.float32)

    def _phase(self, along: Array, across: Array) -> Array:
        return (
            self.wavenumbers[0, :, None] * along
            + self.wavenumbers[1, :, None] * across
            + self.phases[:, None]
        )

    def surface(self, along: Array, across: Array) -> Array:
        """Sample one value a beam. Arguments and result are (frames, 1, columns)."""
        return np.cos(self._phase(along, across)).sum(axis=1, keepdims=True) * (2 / WAVES) ** 0.5

    def volume(self, along: Array, across: Array, depth: Array, follow: Array) -> Array:
        """Sample (frames, rows, columns) at ``depth`` (rows, 1), with its grain bent to ``follow``.

        The cosine of a sum splits into a part for each row and a part for each beam, so the whole
        volume is one matrix product.
        """
        beams = self._phase(along, across) - self.wavenumbers[2, :, None] * follow
        rows = depth * self.wavenumbers[2]
        by_row = np.concatenate([np.cos(rows), -np.sin(rows)], axis=1) * (2 / WAVES) ** 0.5
        return by_row @ np.concatenate([np.cos(beams), np.sin(beams)], axis=1)


def step(distance: Array, width: float | Array) -> Array:
    """Rise from 0 to 1 over ``width``, passing a half where ``distance`` is 0."""
    return np.clip(distance / width + 0.5, 0, 1)


def bell(distance: Array, width: float | Array) -> Array:
    """A Gaussian of height 1, held just above 0 far away because subnormal numbers are slow."""
    return np.exp(-np.minimum(np.square(distance / width), 20))


def soft_maximum(first: Array, second: Array | float, width: float) -> Array:
    """The larger of two surfaces, with the crease between them rounded over ``width``."""
    return (first + second + np.sqrt(np.square(first - second) + width**2)) / 2
