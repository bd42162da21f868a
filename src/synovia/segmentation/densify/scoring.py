"""Measure the densifier against plain interpolation. No score has a say in any mask."""

import numpy as np

from synovia.segmentation.densify.interpolation import corrected, interpolated
from synovia.segmentation.densify.sweeps import Sweep
from synovia.segmentation.metrics import dice


def complete_scores(sweep: Sweep, probability: np.ndarray, complete: np.ndarray) -> dict[str, float]:
    """Each method's Dice against a complete mask: in ``all`` frames, and in those filled ``between`` two."""
    between = np.setdiff1d(np.arange(sweep.drawn[0], sweep.drawn[-1]), sweep.drawn)
    scores = {}
    for method, filled in _by_method(sweep.mask, sweep.drawn, probability, sweep.aspect).items():
        scores[f"{method}_all"] = dice(complete, filled)
        if len(between):
            scores[f"{method}_between"] = dice(complete[between], filled[between])
    return scores


def hidden_scores(sweep: Sweep, probability: np.ndarray) -> dict[str, float]:
    """Each method's Dice on the inner drawn frames, each hidden in turn and filled from its neighbours."""
    drawn = sweep.drawn
    refilled: dict[str, list[np.ndarray]] = {}
    for before, hidden, after in zip(drawn, drawn[1:], drawn[2:], strict=False):
        part = slice(before, after + 1)
        methods = _by_method(sweep.mask[part], [0, after - before], probability[part], sweep.aspect)
        for method, filled in methods.items():
            refilled.setdefault(method, []).append(filled[hidden - before].copy())
    return {
        f"{method}_hidden": dice(sweep.mask[drawn[1:-1]], np.stack(frames))
        for method, frames in refilled.items()
    }


def _by_method(
    mask: np.ndarray, drawn: list[int], probability: np.ndarray, aspect: float
) -> dict[str, np.ndarray]:
    alone = probability > 0.5
    alone[drawn] = mask[drawn]
    return {
        "interpolation": interpolated(mask, drawn, aspect),
        "network": alone,
        "densified": corrected(mask, drawn, probability),
    }
