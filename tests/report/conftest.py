"""Run folders with made-up scores, so that the book can be tested without training."""

import runpy

import numpy as np
import pandas as pd
import pytest

from synovia.grading.metrics import prediction_table
from synovia.project import PROJECT
from synovia.runs import Layout, Run, write_groups, write_table
from synovia.study import load_study

CASES_PER_PATIENT = 3
EPOCHS = 4
FEW_MODELS = [
    "segmentation.networks=unet3d,swindaf3d",
    "grading={backbones: [swin_t], ordinal_weights: []}",
    "grading={compare_inputs: false, lesion_crop: false, metadata: []}",
]


def _cases(half, patients, traits):
    """``patients`` is the number in each split."""
    splits = [split for split, count in patients.items() for _ in range(count)]
    cases = pd.DataFrame({"number": range(len(splits)), "split": splits})
    cases = cases.loc[cases.index.repeat(CASES_PER_PATIENT)].reset_index(drop=True)
    cases["case"] = [f"{half[0].upper()}{index:03}" for index in cases.index]
    cases["patient"] = [f"P{number:03}" for number in cases["number"]]
    cases["prepared"] = "0123abcd"
    if half == "segmentation":
        cases["reference_mm3"] = 200.0 + 37 * (cases.index % 11)
        cases["cropped_share"] = 0.0
    else:
        cases["grade"] = cases.index % 4
        cases["has_doppler"] = cases.index % 3 > 0
        cases["has_mask"] = True
    return cases.assign(
        **{name: np.resize(np.array(values, object), len(cases)) for name, values in traits.items()}
    )


def _scores(half, cases, rng):
    if half == "segmentation":
        dice = rng.uniform(0.6, 0.9, len(cases))
        columns = {"dice": dice, "iou": dice / (2 - dice), "surface_dice": dice, "scan_dice": dice - 0.02}
        scores = pd.DataFrame(columns)
        if (cases["split"] != "development").all():
            volume = cases["reference_mm3"].to_numpy(float) * rng.normal(0.95, 0.1, len(cases))
            scores = scores.assign(predicted_mm3=volume, surface_dice_mm=dice, hd95_mm=3 * (1 - dice))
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
    frame = {"image": image, "reference": mask, "prediction": np.roll(mask, 2, 1), "aspect": np.array(0.5)}
    return {plane + name: array for plane in ("", "across_", "above_") for name, array in frame.items()}


def _write_model(run, half, model, peak, rng):
    cases, folds = run.cases_for(half, model), run.study.folds(half, model)
    for fold in folds:
        files, validated = run.fold(half, model, fold), cases[cases["fold"] == fold]
        files.folder.mkdir(parents=True)
        checkpoints = [_scores(half, validated, rng).assign(checkpoint=name) for name in ("best", "last")]
        write_table(pd.concat(checkpoints), files.validation)
        write_table(_history(peak - 0.02 * fold), files.history)
    held_out = cases[cases["split"] != "development"]
    test = pd.concat(_scores(half, held_out, rng).assign(fold=fold) for fold in (0, *folds))
    write_table(test, run.test_file(half, model))
    if half == "segmentation":
        shown = held_out["case"].iloc[[0, len(held_out) // 2, -1]]
        write_groups({case: _pictures(half, rng) for case in shown}, run.outlines_file(model))


def write_run(path, *changes, source="phantoms", test_patients=6, external_patients=0, traits=None):
    """A finished run of the demo study with ``changes``. The last main model of a half validates best.

    ``traits`` maps a column of the cases to the values that it cycles through.
    """
    study, layout, rng = load_study("demo", [*FEW_MODELS, *changes]), Layout(path), np.random.default_rng(0)
    record = {
        "study": study.model_dump(mode="json"),
        "finished": True,
        "hardware": {"cpu": "Test CPU", "cores": 2, "gpu": None},
        "versions": {"torch": "2.11.0"},
    }
    layout.path.mkdir(parents=True, exist_ok=True)
    facts = {"source": source, "split_from_sheet": False, "fused": True}
    layout.write_record(record | dict.fromkeys(study.halves, facts))
    run = Run(path)
    for half in study.halves:
        external = external_patients if half == "grading" else 0
        cases = _cases(half, {"development": 8, "test": test_patients, "external": external}, traits or {})
        folds = study.half(half).folds
        fold = cases.pop("number") % max(folds, 2) + 1
        cases["fold"] = fold.where((cases["split"] == "development") & (fold <= folds), 0)
        run.cases_file(half).parent.mkdir()
        write_table(cases, run.cases_file(half))
        write_groups({case: _pictures(half, rng) for case in cases["case"][:4]}, run.examples_file(half))
        main = study.models(half)
        for model in study.all_models(half):
            _write_model(run, half, model, 0.7 + 0.03 * main.index(model) if model in main else 0.6, rng)
    return run


@pytest.fixture(scope="session")
def make_run():
    return write_run


@pytest.fixture
def read_chapter(shown, monkeypatch):
    """Run a chapter's code on a run, far faster than a build, and return the HTML that it shows."""

    def read(chapter, run):
        monkeypatch.setenv("SYNOVIA_RUN", str(run.path))
        shown.clear()
        runpy.run_path(PROJECT / "book" / f"{chapter}.py")
        return "\n".join(shown)

    return read


@pytest.fixture
def shown(monkeypatch):
    """The HTML that chapters' calls put on the page, one string a call."""
    outputs = []
    monkeypatch.setattr("synovia.report.page.display", lambda html: outputs.append(html.data))
    return outputs
