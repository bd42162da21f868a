"""The link between outlining and grading, from the sheet to new views."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from synovia.evaluating import evaluate_run
from synovia.grading.cohort import feasible
from synovia.grading.metrics import PROBABILITIES
from synovia.grading.new_views import grade_views
from synovia.grading.prediction import score_test_set
from synovia.grading.task import grading_task
from synovia.pipeline import OF_TEST_CASES, score_and_analyse
from synovia.preparing import prepare_run
from synovia.runs import Run, write_table
from synovia.study import load_study
from synovia.training import train_fold

LINKED = "test_resnet+outline"
SETTINGS = "grading={backbones: [test_resnet], outline: true, folds: 1, epochs: 1, learning_rate: 0.003}"


@pytest.fixture(scope="module", params=["attentive", "linear"])
def study_of(request, own_study):
    def load(*changes, **where):
        study = own_study(SETTINGS, f"grading.head={request.param}", *changes, **where)
        return study.model_copy(update={"segmentation": None})

    return load


@pytest.fixture(scope="module")
def run(study_of, tmp_path_factory):
    """A finished run in which the linked model is made to validate best."""
    run = prepare_run(study_of(), tmp_path_factory.mktemp("linked"))
    for model in run.study.all_models("grading"):
        history, _ = train_fold(run, "grading", model, 1, grading_task)
        write_table(
            history.assign(validation_score=float(model == LINKED)), run.fold("grading", model, 1).history
        )
    score_and_analyse(Run(run.path), OF_TEST_CASES)
    return Run(run.path)


def test_the_outline_is_all_that_differs_between_the_arms(run):
    plain, linked = (load_file(run.fold(*job).weights) for job in run.study.jobs())
    assert all(torch.equal(weight, linked[f"grader.{name}"]) for name, weight in plain.items())
    assert not run.test("grading").groupby("model")[PROBABILITIES].mean().duplicated().any()
    assert run.best_model("grading") == LINKED
    assert set(run.table("grading", "attention")["model"]) == {"test_resnet", LINKED}


def test_no_scored_views_own_mask_has_any_say(run, study_of, example, tmp_path):
    folder = shutil.copytree(example, tmp_path / "scans")
    scored = run.files("grading").merge(run.cases("grading")).query("split != 'development' or fold == 1")
    for path in scored["mask_file"]:
        Image.fromarray(255 - np.array(Image.open(path))).save(folder / path.relative_to(example))
    twin = prepare_run(study_of(folder=folder), shutil.copytree(run.path, tmp_path / "run"))
    assert not twin.fold("grading", LINKED, 1).is_trained
    for job in twin.study.jobs():
        train_fold(twin, *job, grading_task)
    score_test_set(twin, LINKED)
    for file in "fold-1/weights.safetensors", "fold-1/validation.csv", "test.csv":
        assert len({(each.path / "grading" / LINKED / file).read_bytes() for each in (run, twin)}) == 1


def test_new_views_need_no_mask_and_get_the_grades_that_were_scored(run, tmp_path):
    scored = pd.concat([run.validation("grading").query("checkpoint == 'best'"), run.test("grading")])
    scored = scored.query("model == @LINKED").merge(run.files("grading")).groupby("split").head(3)
    sheet = scored.rename(columns={"grey_file": "grey", "doppler_file": "doppler"})
    sheet[["patient", "grade", "grey", "doppler"]].to_csv(tmp_path / "new.csv", index=False)
    graded = grade_views(run, [tmp_path / "new.csv"], tmp_path / "out.csv")
    np.testing.assert_allclose(graded[PROBABILITIES], scored[PROBABILITIES], atol=2e-3)
    assert graded["grade_range"].notna().all()

    held_out = sheet.query("split == 'test'")
    held_out[["patient", "grade", "grey", "doppler"]].to_csv(tmp_path / "new.csv", index=False)
    evaluated = evaluate_run(run, tmp_path / "new.csv", tmp_path / "evaluated").test("grading")
    np.testing.assert_allclose(
        evaluated.query("model == @LINKED")[PROBABILITIES], held_out[PROBABILITIES], atol=2e-3
    )


def test_turning_the_link_off_retrains_nothing(run, study_of, tmp_path):
    plain = prepare_run(study_of("grading.outline=false"), shutil.copytree(run.path, tmp_path / "run"))
    assert [plain.fold(*job).is_trained for job in plain.study.jobs()] == [True]


@pytest.mark.parametrize(("masked", "views_each", "is_on"), [(40, 4, True), (39, 4, False), (40, 5, False)])
def test_every_fold_needs_enough_masks_from_enough_patients(masked, views_each, is_on):
    view = np.arange(80)
    patient = view // views_each
    cases = pd.DataFrame({"patient": patient, "fold": 1 + patient % 2, "has_mask": view < masked})
    cases = cases.assign(split="development", has_doppler=True)
    assert feasible(load_study("best").grading, cases).outline == is_on
