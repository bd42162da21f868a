"""The ``best`` recipe on the least that a sheet can hold."""

import pandas as pd
import pytest

from synovia.grading.calibration import CALIBRATED
from synovia.grading.new_views import grade_views
from synovia.grading.task import grading_task
from synovia.pipeline import OF_A_STUDY, score_and_analyse
from synovia.preparing import prepare_run
from synovia.runs import Run
from synovia.study import load_study
from synovia.training import train_fold

SMALL = "grading={backbones: [test_resnet], weights: random, size: 64, epochs: 2, folds: 1}"


@pytest.mark.parametrize("head", ["attentive", "linear"])
def test_four_views_of_two_grades_give_a_model_that_promises_nothing(example, tmp_path, head):
    views = pd.read_csv(example / "images.csv").dropna(subset="doppler").head(4)
    grey, doppler = ([example / name for name in views[column]] for column in ("grey", "doppler"))
    sheet = pd.DataFrame({"patient": list("abcd"), "grey": grey, "grade": [0, 0, 2, 2]})
    sheet.to_csv(tmp_path / "views.csv", index=False)
    study = load_study("best", [SMALL, f"grading.head={head}", f"grading.sheet={tmp_path / 'views.csv'}"])
    run = prepare_run(study, tmp_path / "run")
    for job in run.study.jobs():
        train_fold(run, *job, grading_task)
    score_and_analyse(Run(run.path), OF_A_STUDY)

    graded = grade_views(Run(run.path), grey[:1], tmp_path / "out.csv", doppler=doppler[0]).iloc[0]
    assert graded["grade_range"] == "0 to 3"
    assert graded[["unfamiliar", "folds_disagree"]].isna().all()
    assert graded[CALIBRATED].sum() == pytest.approx(1, abs=1e-5)
    assert graded[CALIBRATED].min() > 0
