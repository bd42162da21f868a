"""The papers' experiments: which models they train, on what, and that test labels have no say."""

import shutil

import pandas as pd
import pytest
import torch

from synovia import InputError, Run
from synovia.grading.metadata import encode_metadata
from synovia.grading.metrics import PROBABILITIES
from synovia.grading.prediction import score_test_set
from synovia.grading.task import grading_task
from synovia.preparing import prepare_run
from synovia.segmentation.model import build_study_network
from synovia.study import load_study
from synovia.training import train_fold

EXPERIMENTS = [
    "segmentation=null",
    "grading={backbones: [test_resnet], folds: 1, epochs: 2, learning_rate: 0.003, ordinal_weights: [0, 2]}",
    "grading={compare_inputs: true, lesion_crop: true, metadata: [Diagnosis, age, absent]}",
]


def test_the_sensitivity_study_trains_the_shared_setting_once():
    study = load_study("paper")
    arms = study.experiments("segmentation")
    assert (list(arms["feature_size"]), list(arms["window"])) == (
        ["24", "36", "48", "60"],
        ["3", "5", "7", "9"],
    )
    assert arms["feature_size"]["48"] == arms["window"]["7"] == "swindaf3d"
    assert len([job for job in study.jobs() if job[0] == "segmentation"]) == 7 * 6 + 3 + 3


def test_an_arm_changes_its_setting_and_scales_with_the_width():
    settings = load_study("paper", ["segmentation.width=0.25"]).segmentation_settings
    assert build_study_network("swindaf3d+feature_size=36", settings).encoder.channels[0] == 9
    network = build_study_network("swindaf3d+window=3", settings)
    assert {layer.window for layer in network.modules() if hasattr(layer, "window")} == {3}


@pytest.mark.parametrize("column", ["Grade", "reader 1", "patient"])
def test_metadata_cannot_hold_the_answer(column):
    with pytest.raises(InputError, match="gives the answer away"):
        load_study("paper", [f"grading.metadata={column}"])


def test_metadata_is_scaled_by_development_cases_alone():
    cases = pd.DataFrame(
        {
            "case": list("abcd"),
            "split": ["development"] * 3 + ["test"],
            "metadata_age": ["40", "60,0", None, "90"],
            "metadata_joint": ["Knee", "knee", "wrist", "hip"],
        }
    )
    assert encode_metadata(cases).to_numpy().tolist() == [[-1, 1, 0], [1, 1, 0], [0, 0, 1], [4, 0, 0]]


@pytest.fixture(scope="module")
def twin_runs(own_study, example, tmp_path_factory):
    """Every grading experiment, twice: the second sheet has other grades for its held-out patients."""
    folder = shutil.copytree(example, tmp_path_factory.mktemp("twins") / "files")
    sheet = pd.read_csv(folder / "images.csv")
    held_out = sheet["patient"].isin(sheet["patient"].unique()[-4:])
    sheet["split"] = held_out.map({True: "test", False: "train"})
    sheet["doppler"] = sheet["doppler"].fillna(sheet["grey"]).where(sheet.index % 4 > 0)
    runs = []
    for name, grades in (
        ("first", sheet["grade"]),
        ("second", sheet["grade"].mask(held_out, 3 - sheet["grade"])),
    ):
        sheet.assign(grade=grades).to_csv(folder / "images.csv", index=False)
        run = prepare_run(own_study(*EXPERIMENTS, folder=folder), folder.parent / name)
        for job in run.study.jobs():
            train_fold(run, *job, grading_task)
        for model in run.study.all_models("grading"):
            score_test_set(run, model)
        runs.append(Run(run.path))
    return runs


def test_test_labels_change_no_weight_and_no_choice(twin_runs):
    first, second = twin_runs
    assert len(first.study.jobs()) == 7
    assert not first.cases("grading")["grade"].equals(second.cases("grading")["grade"])
    for job in first.study.jobs():
        assert first.fold(*job).weights.read_bytes() == second.fold(*job).weights.read_bytes()
    pd.testing.assert_series_equal(first.validation_means("grading"), second.validation_means("grading"))


def test_every_arm_is_a_different_model_and_only_tunings_can_be_chosen(twin_runs):
    run = twin_runs[0]
    assert run.study.grading.metadata == ["diagnosis", "age"]
    assert run.test("grading").groupby("model")[PROBABILITIES].mean().duplicated().sum() == 0
    assert run.candidates("grading") == [
        f"test_resnet{end}" for end in ("", "+ordinal_weight=0", "+ordinal_weight=2")
    ]


def test_inputs_are_compared_on_the_views_that_have_doppler(twin_runs):
    run = twin_runs[0]
    expected = set(run.cases("grading").query("has_doppler and (fold == 1 or split == 'test')")["case"])
    by_arm = run.experiment("grading", "inputs").groupby("arm")["case"].agg(set)
    assert by_arm.to_dict() == dict.fromkeys(["grey", "doppler", "fused"], expected)


@pytest.mark.parametrize(("arm", "unseen"), [("grey", "doppler"), ("doppler", "grey")])
def test_a_single_input_model_is_blind_to_the_other_picture(twin_runs, monkeypatch, arm, unseen):
    from synovia.grading import views

    run, load = twin_runs[0], views.load_prepared
    cases = run.cases("grading").query("has_doppler")
    task = grading_task(run, f"test_resnet+inputs={arm}", cases, cases)

    def logits():
        return task.network.eval()(*(part[None] for part in task.validation_set.inputs(0)))

    def blanked(run, key, names):
        arrays = zip(names, load(run, key, names), strict=True)
        return [0 * array if name == unseen else array for name, array in arrays]

    before = logits()
    monkeypatch.setattr(views, "load_prepared", blanked)
    assert torch.equal(logits(), before)
