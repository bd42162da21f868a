"""The public data sets that stand in for synovitis, and their scores in ``data/public/``."""

import json
from dataclasses import dataclass
from typing import Any

import pandas as pd

from synovia.project import PROJECT
from synovia.settings import Half

FOLDER = PROJECT / "data" / "public"
_KEYS = ["seed", "model", "chosen", "set", "case", "patient"]
COLUMNS = {"segmentation": [*_KEYS, "scan_dice"], "grading": [*_KEYS, "grade", "predicted"]}


@dataclass(frozen=True)
class PublicSet:
    half: Half
    title: str
    credit: str


SETS = {
    "hippocampus": PublicSet("segmentation", "hippocampus MRI", "the Medical Segmentation Decathlon, Task 4"),
    "salivary": PublicSet("grading", "salivary gland ultrasound", "the HarmonicSS benchmark"),
    "breast": PublicSet("grading", "breast ultrasound", "BrEaST"),
}


def read_scores(name: str) -> dict[str, pd.DataFrame]:
    """By label, such as ``paper``: a row per ``seed``, ``model``, ``set`` and ``case``.

    ``chosen`` marks the model that was best on that seed's validation data.
    """
    files = sorted((FOLDER / name).glob("*.csv"), key=lambda file: (file.stem != "paper", file.stem))
    return {file.stem: pd.read_csv(file) for file in files}


def read_facts(name: str, label: str) -> list[dict[str, Any]]:
    """Each run's ``seed`` and ``note`` and, if it is Synovia's, its ``recipe`` and ``settings``."""
    return json.loads((FOLDER / name / f"{label}.json").read_bytes())
