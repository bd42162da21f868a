"""Run folders with made-up scores, so that the book can be tested without training."""

import numpy as np
import pandas as pd
import pytest

from synovia.grading.metrics import prediction_table
from synovia.runs import Layout, Run, write_groups, write_table
from synovia.study import load_study

CASES_PER_PATIENT = 3
EPOCHS = 4


def _cases(half, patients, traits):
    """``patients`` is the number in each split."""
    splits = [split for split, count in patients.items() for _ in range(count)]
    cases = pd.DataFrame({"number": range(len(splits)), "split": splits})
    cases = cases.loc[cases.index.repeat(CASES_PER_PATIENT)].reset_index(drop=True)
    cases["case"] = [f"{half[0].upper()}{index:03}" for index in cases.index]
    cases["patient"] = [f"P{number:03}" for number in cases["number"]]
    cases["prepared"] = "0123abcd"
    if half == "segmentation":
        cases["reference_mm3"] = np.nan
    else:
        cases["grade"] = cases.index % 4
        cases["has_doppler"] = cases.index % 3 > 0
    return cases.assign(
        **{name: np.resize(np.array(values, object), len(cases)) for name, values in traits.items()}
    )


def _scores(half, cases, rng):
    if half == "segmentation":
        dice = rng.uniform(0.6, 0.9, len(cases))
        columns = {"dice": dice, "iou": dice / (2 - dice), "surface_dice": dice, "scan_dice": dice - 0.02}
        scores = pd.DataFrame(columns)
    else:
        guess = cases["grade"].to_numpy() + rng.normal(0, 0.6, len(cases))
        closeness = np.exp(-(np.subtract.outer(guess, np.arange(4)) ** 2))
        scores = prediction_table(closeness / closeness.sum(axis=1, keepdims=True))
    return scores.assign(case=cases["case"].to_numpy())


def _history(peak):
    score = peak * np.array([0.5, 0.8, 1, 0.95])
    curves = {"train_loss": 1 - score, "validation_loss": 1.1 - score, "train_score": score + 0.05}
    epoch = np.arange(1, EPOCHS + 1)
    return pd.DataFrame(
        {"epoch": epoch, "seconds": 2.0, **curves, "validation_score": score, "kept": epoch == 3}
    )


def _pictures(half, rng):
    image = rng.integers(256, size=(32, 32), dtype=np.uint8)
    if half == "grading":
        return dict.fromkeys(["grey", "doppler"], np.dstack([image] * 3)) | {"aspect": np.array(0.8)}
    mask = np.pad(np.ones((10, 16), bool), ((11, 11), (8, 8)))
    return {"image": image, "reference": mask, "prediction": np.roll(mask, 2, 1), "aspect": np.array(0.5)}


def _write_model(layout, half, model, cases, peak, rng):
    for fold, validated in cases[cases["fold"] > 0].groupby("fold"):
        files = layout.fold(half, model, fold)
        files.folder.mkdir(parents=True)
        checkpoints = [_scores(half, validated, rng).assign(checkpoint=name) for name in ("best", "last")]
        write_table(pd.concat(checkpoints), files.validation)
        write_table(_history(peak - 0.02 * fold), files.history)
    test = _scores(half, cases[cases["split"] != "development"], rng).assign(fold=0)
    write_table(test, layout.test_file(half, model))
    if half == "segmentation":
        ranked = test.sort_values("scan_dice")["case"].iloc[[0, len(test) // 2, -1]]
        write_groups({case: _pictures(half, rng) for case in ranked}, layout.outlines_file(model))


def write_run(path, *changes, source="phantoms", test_patients=6, external_patients=0, traits=None):
    """A finished run of the demo study with ``changes``. The last model of a half validates best."""
    study, layout, rng = load_study("demo", changes), Layout(path), np.random.default_rng(0)
    for half in study.halves:
        external = external_patients if half == "grading" else 0
        cases = _cases(half, {"development": 8, "test": test_patients, "external": external}, traits or {})
        folds = study.half(half).folds
        fold = cases.pop("number") % max(folds, 2) + 1
        cases["fold"] = fold.where((cases["split"] == "development") & (fold <= folds), 0)
        layout.cases_file(half).parent.mkdir(parents=True)
        write_table(cases, layout.cases_file(half))
        write_groups({case: _pictures(half, rng) for case in cases["case"][:4]}, layout.examples_file(half))
        for index, model in enumerate(study.models(half)):
            _write_model(layout, half, model, cases, 0.7 + 0.03 * index, rng)
    record = {
        "study": study.model_dump(mode="json"),
        "finished": True,
        "hardware": {"cpu": "Test CPU", "cores": 2, "gpu": None},
        "versions": {"torch": "2.11.0"},
    }
    layout.write_record(
        record | {half: {"source": source, "split_from_sheet": False} for half in study.halves}
    )
    return Run(path)


@pytest.fixture(scope="session")
def make_run():
    return write_run


@pytest.fixture
def shown(monkeypatch):
    """The HTML that chapters' calls put on the page, one string a call."""
    outputs = []
    monkeypatch.setattr("synovia.report.page.display", lambda html: outputs.append(html.data))
    return outputs
