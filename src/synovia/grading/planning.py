"""Choose the settings in ``grading.auto`` from the development views. See docs/best-grading.md."""

from math import ceil
from typing import Any

import pandas as pd

from synovia.settings import Grading

VIEWS_TO_FINE_TUNE = 250  # in a fold's training set; with fewer, the backbone stays frozen
SUITED_TO_HEAD: dict[str, dict[str, Any]] = {
    "attentive": {"backbones": ["dinov2_s"], "size": 336, "learning_rate": 2e-3},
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
    return {name: value for name, value in suited.items() if name in settings.auto}
