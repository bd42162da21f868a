"""What each result in a run folder depends on. A result is out of date once that has changed."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from inspect import signature
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from synovia.data.cohorts import hash_file
from synovia.layout import PicturesName, TableName
from synovia.runs import METADATA_PREFIX, Layout
from synovia.segmentation.networks import NETWORKS
from synovia.settings import Half, Study
from synovia.variants import Variant

# Only what is known not to matter is listed, so that a new setting or fact counts until it is named here.
NAMING = {"sheet", "dataset", "columns"}
CHOOSING_MODELS = {
    "networks", "feature_sizes", "windows", "backbones", "ordinal_weights", "compare_inputs", "lesion_crop",
    "outline", "metadata", "experiment_folds",
}  # fmt: skip
SEEN_IN_THE_CASES = {"test_share", "external_share", "folds", "densify", "slices", "auto"}
ONLY_FOR_TESTING = {"tolerance_mm", "test_shift"}
ONLY_IF_THE_NETWORK_TAKES_THEM = {"feature_size", "window", "levels"}
DESCRIPTIVE_FACTS = {"source", "split_from_sheet", "sparse_rows", "chosen", "sheet_sha256"}

NOT_ANALYSES = {"densifying", "readings"}  # made while preparing, and by people


@dataclass(frozen=True)
class Result:
    """Files or folders that are made together, from ``inputs``. The first of them stands for all."""

    name: str
    paths: list[Path]
    inputs: dict[str, Any]

    @cached_property
    def fingerprint(self) -> str:
        return _digest(self.inputs)


def list_results(
    layout: Layout, study: Study, cohorts: dict[Half, tuple[pd.DataFrame, dict[str, Any]]]
) -> list[Result]:
    """Every result that ``study`` leaves. ``cohorts`` has each half's coded cases and its facts."""
    results, by_half = [], {}
    for half, (cases, facts) in cohorts.items():
        results += _half_results(layout, study, half, cases, facts)
        by_half[f"the {half} results"] = results[-1].fingerprint
    # A book with pictures must never pass for one without.
    shown = study.model_dump(include={"show_scans"}, exclude_defaults=True)
    return [*results, Result("the book", [layout.book], by_half | shown)]


def _half_results(
    layout: Layout, study: Study, half: Half, cases: pd.DataFrame, facts: dict[str, Any]
) -> list[Result]:
    """The analyses come last, and depend on all that went before."""
    is_development = cases["split"] == "development"
    common = {"seed": study.seed} | {name: facts[name] for name in facts.keys() - DESCRIPTIVE_FACTS}
    for_testing = study.half(half).model_dump(mode="json", include=ONLY_FOR_TESTING)
    # The flags on new scans are calibrated patient by patient.
    for_testing["the development patients"] = _digest(
        pd.factorize(cases["patient"][is_development])[0].tolist()
    )
    results, tests = [], {}
    for model in study.all_models(half):
        settings = common | model_settings(study, half, model)
        seen = _as_seen_by(model, cases)
        folds = []
        for fold in study.folds(half, model):
            validates = cases["fold"] == fold
            data = {
                "fold": fold,
                "the training cases": _table_digest(seen[is_development & ~validates]),
                "the validation cases": _table_digest(seen[validates]),
            }
            folder = layout.fold(half, model, fold).folder
            folds.append(Result(f"{model} fold {fold}", [folder], settings | data))
        held_out = seen.join(cases.filter(["case", "labelled_frames"]))[~is_development]
        test = Result(
            f"{model}'s test scores",
            [layout.test_file(half, model), layout.confidence_file(half, model)],
            for_testing
            | {"the trained folds": _digest([each.fingerprint for each in folds])}
            | {"the held-out cases": _table_digest(held_out)},
        )
        results += [*folds, test]
        tests[model] = test.fingerprint

    listed = {"the cases": _table_digest(cases)}
    results.append(Result(f"the {half} cases", [layout.cases_file(half), layout.splits_file(half)], listed))
    if half == "grading":  # readers saw the views, whatever has become of the models
        views = _table_digest(cases[~is_development].filter(regex="^case$|^(grey|doppler)_sha256$"))
        files = [layout.reader_key, layout.table_file(half, "readings")]
        results.append(Result("the reader study", files, {"the held-out cases": views}))
    inputs = listed | {"the models": _digest(list(tests.items()))}
    return [*results, Result(f"the {half} analyses", _analysis_files(layout, study, half), inputs)]


def model_settings(study: Study, half: Half, model: str) -> dict[str, Any]:
    """The settings that shape ``model``'s training. Defaults are left out, so adding one retrains nothing."""
    variant = Variant.parse(model)
    unused = NAMING | CHOOSING_MODELS | SEEN_IN_THE_CASES | ONLY_FOR_TESTING
    if half == "segmentation":
        unused |= ONLY_IF_THE_NETWORK_TAKES_THEM - set(signature(NETWORKS[variant.architecture]).parameters)
    settings = study.half(half).model_copy(update=variant.changes)
    used = settings.model_dump(mode="json", exclude=unused, exclude_defaults=True)
    if isinstance(folder := getattr(settings, "weights", None), Path):
        used["weights"] = hash_file(folder / f"{variant.architecture}.safetensors")
    return used


def _as_seen_by(model: str, cases: pd.DataFrame) -> pd.DataFrame:
    """Files count by their content, which ``prepared`` sums up, and so not by name, place or study code."""
    metadata = f"|^{METADATA_PREFIX}" if Variant.parse(model).experiment == "metadata" else ""
    return cases.filter(regex=f"^(prepared|grade)${metadata}")


def _analysis_files(layout: Layout, study: Study, half: Half) -> list[Path]:
    return [
        *(layout.table_file(half, name) for name in get_args(TableName) if name not in NOT_ANALYSES),
        *(layout.pictures_file(half, name) for name in get_args(PicturesName) if name not in NOT_ANALYSES),
        *(layout.outlines_file(model) for model in study.all_models(half) if half == "segmentation"),
    ]


def _table_digest(table: pd.DataFrame) -> str:
    return _digest(table.to_csv(index=False, lineterminator="\n"))


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
