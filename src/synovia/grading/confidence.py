"""When to doubt a grade: what the development set teaches about that, and its verdict on other views."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save

from synovia.grading import calibration, novelty
from synovia.grading.calibration import CALIBRATED, COVERAGE, FALSE_ALARMS, conformal_limit, patient_shares
from synovia.grading.metrics import GRADES, PROBABILITIES
from synovia.outputs import atomic

RANGE = ["grade_range", "grade_low", "grade_high", "range_coverage"]
COLUMNS = [*RANGE, "unfamiliar", "folds_disagree", "novelty", *CALIBRATED]
DISAGREEMENT = 1.0  # grades, between the folds' highest and lowest expected grade


@dataclass(frozen=True)
class Confidence:
    """One model's calibration. Its tensors hold no pixels and no ids."""

    tensors: dict[str, np.ndarray]

    @classmethod
    def fit(cls, validation: pd.DataFrame, textures: np.ndarray, patients: np.ndarray) -> Self:
        """Learn from a model's rows of ``Run.validation``, and the development views' textures (views, F)."""
        tensors = novelty.fit_cloud(textures)
        distances = novelty.held_out_distances(textures, patients)
        tensors["familiar"] = np.array(
            [conformal_limit(distances, patient_shares(patients), 1 - FALSE_ALARMS)]
        )
        for checkpoint, rows in validation.groupby("checkpoint"):
            probabilities, grades = rows[PROBABILITIES].to_numpy(), rows["grade"].to_numpy()
            shares = patient_shares(rows["patient"])
            temperature, biases = calibration.fit_scaling(probabilities, grades, shares)
            even = calibration.calibrate(probabilities[None], temperature)
            scores = calibration.remoteness(even, rows["predicted"].to_numpy())[range(len(rows)), grades]
            tensors[f"{checkpoint}_scores"] = np.stack([scores, shares])[:, scores.argsort()]
            if checkpoint == "best":
                tensors |= {"temperature": np.array([temperature]), "biases": biases}
        return cls(tensors)

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """None if the model has not been calibrated."""
        return cls(load_file(path)) if path.exists() else None

    def save(self, path: Path) -> None:
        with atomic(path) as partial:
            partial.write_bytes(save({name: each.copy(order="C") for name, each in self.tensors.items()}))

    def range_limit(self, coverage: float) -> float:
        """The kept epoch was chosen on the views that calibrate it, so the last epoch must agree too."""
        scored = (self.tensors[f"{checkpoint}_scores"] for checkpoint in ("best", "last"))
        return max(conformal_limit(scores, shares, coverage) for scores, shares in scored)

    def assess(
        self, by_fold: np.ndarray, predicted: np.ndarray, textures: np.ndarray, coverage: float = COVERAGE
    ) -> pd.DataFrame:
        """The ``COLUMNS`` for probabilities (folds, views, 4), grades (views,) and textures (views, F).

        A flag is 1 or 0. It is empty where it cannot be told: with too few patients, or with one fold.
        """
        temperature = self.tensors["temperature"].item()
        calibrated = calibration.calibrate(by_fold, temperature, self.tensors["biases"])
        even = calibration.calibrate(by_fold, temperature)  # or the rare grades would be the ones left out
        low, high = calibration.grade_ranges(even, predicted, self.range_limit(coverage))
        familiar = self.tensors["familiar"].item()
        ratio = novelty.distance(textures, self.tensors) / (familiar if 0 < familiar < np.inf else np.nan)
        spread = np.ptp(by_fold @ GRADES, axis=0) if len(by_fold) > 1 else np.full(len(predicted), np.nan)
        words = [
            f"{lowest} to {highest}" if lowest < highest else f"{lowest} only"
            for lowest, highest in zip(low, high, strict=True)
        ]
        flags = _flag(ratio, 1), _flag(spread, DISAGREEMENT)
        values = [words, low, high, coverage, *flags, ratio.round(3), *calibrated.round(6).T]
        return pd.DataFrame(dict(zip(COLUMNS, values, strict=True)))


def describe_flags(graded: pd.DataFrame) -> list[str]:
    """A line for each flag that any of these views has."""
    meanings = {
        "unfamiliar": "unlike the training pictures, so neither grade nor range can be trusted",
        "folds_disagree": "graded very differently by the folds, so worth a second look",
    }
    return [
        f"{graded[flag].sum():.0f} of {len(graded)} view(s) are {meaning} (column {flag})."
        for flag, meaning in meanings.items()
        if flag in graded and graded[flag].sum()
    ]


def _flag(values: np.ndarray, limit: float) -> pd.Series:
    return pd.Series(values > limit, dtype="Int64").mask(np.isnan(values))
