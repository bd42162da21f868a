import shutil

import pandas as pd
import pytest
from safetensors.torch import load_file

from synovia.data.cohorts import load_prepared
from synovia.grading.metrics import PROBABILITIES
from synovia.grading.prediction import FoldGraders
from synovia.grading.preparation import INPUTS
from synovia.grading.task import grading_task
from synovia.pipeline import train_and_test
from synovia.preparing import prepare_run
from synovia.segmentation.task import segmentation_task
from synovia.settings import HALVES
from synovia.training import train_fold


@pytest.mark.parametrize("half", HALVES)
def test_each_case_is_scored_once_by_a_model_that_never_saw_its_patient(trained_run, half):
    cases, validation = trained_run.cases(half), trained_run.validation(half)
    for model in trained_run.study.models(half):
        validated = validation[(validation["model"] == model) & (validation["checkpoint"] == "best")]
        tested = trained_run.test(half).loc[lambda rows, model=model: rows["model"] == model]
        assert sorted([*validated["case"], *tested["case"]]) == sorted(cases["case"])
        assert not set(validated["patient"]) & set(tested["patient"])
    assert all(trained_run.fold(*job).notebook.exists() for job in trained_run.study.jobs())


def test_the_best_checkpoints_scores_are_those_of_the_kept_epoch(trained_run):
    kept = trained_run.history("segmentation").query("kept").set_index(["model", "fold"])["validation_score"]
    best = trained_run.validation("segmentation").query("checkpoint == 'best'")
    assert best.groupby(["model", "fold"])["dice"].mean().to_dict() == pytest.approx(kept.to_dict(), abs=1e-5)


@pytest.mark.parametrize(
    ("half", "model", "task"),
    [("segmentation", "unet3d", segmentation_task), ("grading", "swin_t", grading_task)],
)
def test_a_seed_gives_the_same_weights_without_the_test_cases(
    own_study, trained_run, tmp_path, half, model, task
):
    run = prepare_run(own_study(), tmp_path)
    for key in run.cases(half).query("split != 'development'")["prepared"]:
        run.prepared_file(key).unlink()
    train_fold(run, half, model, 2, task)
    again, first = (load_file(each.fold(half, model, 2).weights) for each in (run, trained_run))
    assert all(again[name].equal(first[name]) for name in first)


def test_an_interrupted_study_trains_only_what_is_missing(own_study, trained_run, tmp_path, capsys):
    out = shutil.copytree(trained_run.path, tmp_path / "run")
    shutil.rmtree(out / "segmentation/swindaf3d/fold-2")
    (out / "segmentation/swindaf3d/test.csv").write_text("stale")
    run = train_and_test(own_study(), out)
    assert "[1/1] swindaf3d, fold 2: done" in capsys.readouterr().err
    pd.testing.assert_frame_equal(run.test("segmentation"), trained_run.test("segmentation"))


def test_the_saved_weights_give_the_best_checkpoints_predictions(trained_run):
    rows = trained_run.validation("grading").query("checkpoint == 'best'")
    views = (load_prepared(trained_run, key, INPUTS) for key in rows["prepared"])
    by_fold = FoldGraders(trained_run, "swin_t").probabilities(views)
    own_fold = by_fold[rows["fold"] - 1, range(len(rows))]
    assert own_fold == pytest.approx(rows[PROBABILITIES].to_numpy(), abs=1e-4)
