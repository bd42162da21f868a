import json
import shutil

import pandas as pd
import pytest

from synovia import InputError, Run
from synovia.project import PROJECT


@pytest.fixture
def run(trained_run, tmp_path):
    ignore = shutil.ignore_patterns("*.safetensors")
    return Run(shutil.copytree(trained_run.path, tmp_path / "run", ignore=ignore))


@pytest.mark.parametrize(("winner", "loser"), [("unet3d", "swindaf3d"), ("swindaf3d", "unet3d")])
def test_the_best_model_is_chosen_on_validation_alone(run, winner, loser):
    for model, validation, test in [(winner, 0.6, 0.1), (loser, 0.5, 0.9)]:
        for path in (run.fold("segmentation", model, fold).history for fold in (1, 2)):
            pd.read_csv(path).assign(validation_score=validation).to_csv(path, index=False)
        path = run.test_file("segmentation", model)
        pd.read_csv(path).assign(dice=test, scan_dice=test).to_csv(path, index=False)
    assert run.best_model("segmentation") == winner


@pytest.mark.parametrize(
    ("change", "message"), [({"format": 99}, "Upgrade"), ({"finished": False}, "unfinished")]
)
def test_a_newer_or_unfinished_run_is_refused(run, change, message):
    run.record_file.write_text(json.dumps(run.record | change))
    with pytest.raises(InputError, match=message):
        Run(run.path).require()


@pytest.mark.parametrize("half", ["segmentation", "grading"])
def test_the_committed_reference_results_are_a_whole_run_on_phantoms(half):
    run = Run(PROJECT / "data/reference")
    run.require(half)
    assert run.source(half) == "phantoms"
    assert run.study.experiments(half)
    tested = run.test(half).groupby("model")["case"].agg(list)
    for model in run.study.all_models(half):
        assert tested[model] == list(run.cases_for(half, model).query("split != 'development'")["case"])
    assert run.examples(half)
