import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest
import torch

from synovia import InputError, Run
from synovia.data.sheets import write_sheet
from synovia.jobs.slurm import Queued
from synovia.layout import PicturesName, TableName
from synovia.project import PROJECT
from synovia.segmentation.model import build_study_network
from synovia.settings import HALVES
from synovia.status import job_statuses
from synovia.training import load_weights

TINY_RUN = Path(__file__).with_name("tiny_run")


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


@pytest.fixture
def colleagues(tmp_path):
    return Run(shutil.copytree(TINY_RUN, tmp_path / "theirs"))


def test_the_kept_run_of_the_current_format_opens_whole():
    run = Run(TINY_RUN)
    for half in HALVES:
        run.require(half)
        scored = {*run.validation(half)["case"], *run.test(half)["case"]}
        assert scored <= set(run.cases(half)["case"])
        assert set(run.test(half)["model"]) == {run.best_model(half)}
        assert run.examples(half)
        assert sum(run.table(half, name) is not None for name in get_args(TableName))
        assert sum(len(run.pictures(half, name)) for name in get_args(PicturesName))
    assert run.outlines("unet3d")
    assert {job.state for job in job_statuses(run)} == {"done"}
    network = build_study_network("unet3d", run.study.segmentation)
    load_weights(network, run.fold("segmentation", "unet3d", 1), torch.device("cpu"))
    files = [path for path in TINY_RUN.rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".json", ".csv", ".npz", ".safetensors"}
    assert sum(path.stat().st_size for path in files) < 2**20


def test_pickles_in_a_run_are_refused_unread(colleagues):
    np.savez(colleagues.examples_file("grading"), **{"G001/grey": np.array([{}], object)})
    with pytest.raises(InputError, match="plain arrays"):
        colleagues.examples("grading")
    files = colleagues.fold("segmentation", "unet3d", 1)
    torch.save({}, files.weights)
    with pytest.raises(InputError, match="not a safetensors file"):
        load_weights(torch.nn.Identity(), files, torch.device("cpu"))


def test_weights_of_a_network_that_has_since_changed_are_refused_in_words(colleagues):
    with pytest.raises(InputError, match="does not fit the network"):
        load_weights(torch.nn.Linear(1, 1), colleagues.fold("segmentation", "unet3d", 1), torch.device("cpu"))


@pytest.mark.parametrize("name", ["../swin_t", "/swin_t", "..", "a\\b", "hf-hub:swin_t"])
def test_no_name_in_a_run_leads_out_of_it(colleagues, name):
    colleagues.record["study"]["grading"]["backbones"] = [name]
    colleagues.write_record(colleagues.record)
    with pytest.raises(InputError, match="plain name"):
        Run(colleagues.path)
    with pytest.raises(InputError, match="not a hash"):
        colleagues.prepared_file(name)


def test_a_setting_from_a_newer_version_is_named(colleagues):
    colleagues.record["study"]["grading"]["telepathy"] = True
    colleagues.write_record(colleagues.record)
    with pytest.raises(InputError, match=r"grading\.telepathy.*Upgrade"):
        Run(colleagues.path)


def test_status_names_what_waits_in_slurms_queue(colleagues, command, monkeypatch):
    job = ("segmentation", "unet3d", 1)
    colleagues.fold(*job).history.unlink()
    monkeypatch.setattr("synovia.commands.status.which", lambda _: "squeue")
    monkeypatch.setattr("synovia.jobs.slurm.queued", lambda _: {job: Queued("PENDING", "Priority")})
    assert "waiting  pending on Slurm (Priority)" in command("status", colleagues.path)[1]


def test_text_that_looks_like_a_formula_comes_back_as_it_was(colleagues):
    write_sheet(colleagues.cases("grading").assign(joint="=1+1"), colleagues.cases_file("grading"))
    assert set(colleagues.cases("grading")["joint"]) == {"=1+1"}


def test_status_needs_no_torch():
    code = "import sys; from synovia.commands.status import status; status(sys.argv[1]); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code, TINY_RUN], text=True)
    assert ("2 done" in printed, "torch" in printed.split()) == (True, False)
