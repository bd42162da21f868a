"""Choose the settings in ``grading.auto`` from the development views. See docs/best-grading.md."""

from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from synovia.settings import Grading

VIEWS_TO_FINE_TUNE = 500  # in a fold's training set; with fewer, the backbone stays frozen
SUITED_TO_HEAD: dict[str, dict[str, Any]] = {
    "attentive": {"backbones": ["dinov2_s"], "size": 420, "learning_rate": 2e-3},
    "linear": {"backbones": ["swin_t"], "size": 224, "learning_rate": 2e-4},
}
FEWEST_EPOCHS, MOST_EPOCHS, FEWEST_STEPS = 15, 60, 120


def choose_settings(folds: pd.Series, settings: Grading) -> dict[str, Any]:
    """``folds`` has each development view's fold. All else follows from the head, chosen or set."""
    views = int((folds != 1).sum())
    steps = ceil(views / settings.batch_size)
    head = settings.head
    if "head" in settings.auto:
        head = "attentive" if views < VIEWS_TO_FINE_TUNE else "linear"
    suited = {
        "head": head,
        **SUITED_TO_HEAD[head],
        "epochs": min(max(FEWEST_EPOCHS, ceil(FEWEST_STEPS / steps)), MOST_EPOCHS),
    }
    if "backbones" not in settings.auto and settings.backbones != suited["backbones"]:
        del suited["size"]  # not every backbone takes every size
    return {name: value for name, value in suited.items() if name in settings.auto}


def wants_aspect(settings: Grading) -> bool:
    """Whether the pictures' shape is to be chosen, for a backbone that is known to take any."""
    is_known = settings.backbones == SUITED_TO_HEAD["attentive"]["backbones"]
    return "aspect" in settings.auto and settings.head == "attentive" and is_known


def choose_aspect(aspects: list[np.ndarray]) -> float:
    """The pictures' usual height over width, to a twentieth, so that one more view seldom moves it."""
    return float(np.clip(np.round(20 * np.median(aspects)) / 20, 0.25, 4))
