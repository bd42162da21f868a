"""A run folder through changes, kills and rivals. Folds are trained in this process."""

import hashlib
import json
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest
import SimpleITK as sitk
import torch
from PIL import Image, ImageOps

from synovia import InputError, Run, preparing, superseding
from synovia.errors import JobError
from synovia.grading.task import grading_task
from synovia.pipeline import OF_A_STUDY, run_study, score_and_analyse
from synovia.preparing import prepare_run
from synovia.report.provenance import machine
from synovia.segmentation.task import segmentation_task
from synovia.status import job_statuses
from synovia.training import Trainer, checkpoints, folds, train_fold

SMALL = [
    "segmentation={networks: [unet3d], width: 0.1, size: [8, 16, 16], epochs: 2}",
    "grading={backbones: [test_resnet], frozen_stages: 0, epochs: 1, clean: false}",
]
TASKS = {"segmentation": segmentation_task, "grading": grading_task}
JOB = ("segmentation", "unet3d", 1)


@pytest.fixture(scope="module", autouse=True)
def no_contact_sheets():
    with pytest.MonkeyPatch.context() as patch:  # they would take most of the time
        patch.setattr("synovia.preparing.write_contact_sheets", lambda *_: [])
        yield


@pytest.fixture(scope="module")
def trained(own_study, tmp_path_factory, no_contact_sheets):
    run = prepare_run(own_study(*SMALL), tmp_path_factory.mktemp("small"))
    for job in run.study.jobs():
        train_fold(run, *job, TASKS[job[0]])
        run.test_file(*job[:2]).write_text("scores")
    return run


@pytest.fixture
def out(trained, tmp_path):
    return shutil.copytree(trained.path, tmp_path / "run")


@pytest.fixture
def files(example, tmp_path):
    return shutil.copytree(example, tmp_path / "files")


@pytest.fixture
def again(own_study, files, out):
    return lambda *changes: prepare_run(own_study(*SMALL, *changes, folder=files), out)


def to_do(run):
    """The models with a fold to train, and those to test."""
    models = [(half, model) for half in run.study.halves for model in run.study.all_models(half)]
    return (
        {job[1] for job in run.study.jobs() if not run.fold(*job).is_trained},
        {model for half, model in models if not run.test_file(half, model).exists()},
    )


@contextmanager
def held_elsewhere(lock):
    code = "import sys, filelock; lock = filelock.FileLock(sys.argv[1]); lock.acquire(); print(); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-u", "-c", code, lock], **pipes) as rival:
        rival.stdout.readline()
        try:
            yield
        finally:
            rival.kill()


@pytest.mark.parametrize(
    ("changes", "trains", "tests"),
    [
        (["show_scans=true", "grading.dataset=ours", "segmentation.window=3"], set(), set()),
        (["segmentation.tolerance_mm=2"], set(), {"unet3d"}),
        (["segmentation.networks=unet3d,daf3d"], {"daf3d"}, {"daf3d"}),
        (["grading.learning_rate=0.1"], {"test_resnet"}, {"test_resnet"}),
        (["segmentation.keep=last"], {"unet3d"}, {"unet3d"}),
        (["seed=1"], {"unet3d", "test_resnet"}, {"unet3d", "test_resnet"}),
    ],
)
def test_a_setting_reruns_just_what_depends_on_it(again, changes, trains, tests):
    assert to_do(again(*changes)) == (trains, tests)


def test_outdated_results_are_kept_announced_and_picked_up_again(again, trained, out, capsys):
    (out / "book").mkdir()
    run = again("segmentation.epochs=1")
    said = capsys.readouterr().err
    assert "unet3d fold 1, unet3d fold 2: epochs was 2, now 1" in said
    assert (str(run.earlier) in said, run.book.exists()) == (True, False)
    assert len(train_fold(run, *JOB, segmentation_task)[0]) == 1

    run = again()
    assert (to_do(run), run.book.exists()) == ((set(), set()), True)
    assert run.fold(*JOB).weights.read_bytes() == trained.fold(*JOB).weights.read_bytes()
    assert len(pd.read_csv(again("segmentation.epochs=1").fold(*JOB).history)) == 1


def test_a_dropped_half_is_not_taken_for_current_when_it_returns_changed(again):
    again("grading=null")
    assert to_do(again("grading.epochs=2"))[0] == {"test_resnet"}


@pytest.mark.parametrize(("split", "trains"), [("test", set()), ("development", {"unet3d"})])
def test_a_changed_scan_retrains_only_if_it_was_trained_on(again, split, trains):
    run = again()
    cases = run.cases("segmentation").merge(run.files("segmentation"))
    scan = cases.loc[cases["split"] == split, "image_file"].iloc[0]
    sitk.WriteImage(sitk.ReadImage(scan) // 2, scan)
    assert to_do(again()) == (trains, {"unet3d"})


def test_a_mask_that_is_corrected_during_training_is_not_scored_as_the_old_one(again):
    run = again("segmentation.tolerance_mm=2")
    mask = (
        run.cases("segmentation")
        .merge(run.files("segmentation"))
        .query("split == 'test'")["mask_file"]
        .iloc[0]
    )
    sitk.WriteImage(sitk.ReadImage(mask) * 0, mask)
    with pytest.raises(InputError, match=f"{mask.name} has changed"):
        score_and_analyse(run, OF_A_STUDY)
    assert to_do(run) == (set(), {"unet3d"})


def test_two_patients_of_a_fold_who_prove_to_be_one_are_calibrated_anew(again, monkeypatch):
    read_cohorts = preparing.read_cohorts

    def merging(*arguments):
        study, cohorts = read_cohorts(*arguments)
        cases = cohorts["grading"][0]
        cases.loc[cases["fold"] == 1, "patient"] = "one"
        return study, cohorts

    monkeypatch.setattr(preparing, "read_cohorts", merging)
    assert to_do(again()) == (set(), {"test_resnet"})


def test_a_book_with_pictures_does_not_outlive_show_scans(again):
    again("show_scans=true").book.mkdir()
    assert again("show_scans=true").book.exists()
    assert not again().book.exists()


def test_a_book_with_pictures_is_not_brought_back_without_show_scans(again):
    again("show_scans=true").book.mkdir()
    again("grading.epochs=2")
    assert not again().book.exists()


def test_the_backbone_that_is_checked_is_the_chosen_one(again, monkeypatch):
    checked = []
    monkeypatch.setattr(
        "synovia.grading.cohort.check_models", lambda settings: checked.extend(settings.backbones)
    )
    assert (
        again("segmentation=null", "grading.auto=backbones").study.models("grading")
        == checked
        != ["test_resnet"]
    )


def test_the_book_names_the_machines_that_trained_and_not_the_login_node(out):
    run = Run(out)
    for fold, gpu in enumerate(["V100", "H100"], start=1):
        attempts = run.fold("segmentation", "unet3d", fold).attempts
        (attempt,) = json.loads(attempts.read_bytes())
        attempts.write_text(json.dumps([attempt | {"hardware": attempt["hardware"] | {"gpu": gpu}}]))
    said = machine(run, "segmentation")
    assert ("V100" in said, "H100" in said, "no GPU" in said, said.count("numpy")) == (True, True, False, 1)


def test_a_deleted_test_row_retrains_nothing_and_scores_stay_with_their_scans(again, trained, files):
    cases, sheet = trained.cases("segmentation"), pd.read_csv(files / "volumes.csv")
    sheet.drop(index=cases.query("split == 'test'").index[0]).to_csv(files / "volumes.csv", index=False)
    run = again()
    assert to_do(run)[0] == set()
    before, after = (each.validation("segmentation") for each in (trained, run))
    assert list(before["case"]) != list(after["case"])
    pd.testing.assert_frame_equal(before[["prepared", "dice"]], after[["prepared", "dice"]])


def test_peoples_readings_outlive_a_model_but_not_their_views(again, capsys):
    run = again()
    run.reader_key.write_text("[]")
    assert again("grading.size=96").reader_key.exists()
    view = run.cases("grading").merge(run.files("grading")).query("split == 'test'")["grey_file"].iloc[0]
    ImageOps.mirror(Image.open(view)).save(view)
    assert not again().reader_key.exists()
    assert capsys.readouterr().err.count("cannot be made anew") == 1
    assert [path.read_text() for path in run.earlier.rglob("reader-key-*.json")] == ["[]"]


def test_a_study_with_no_scan_in_common_is_refused(again, files, out):
    for scan in pd.read_csv(files / "volumes.csv")["image"]:
        sitk.WriteImage(sitk.ReadImage(files / scan) // 2, files / scan)
    with pytest.raises(InputError, match="another study"):
        again()
    assert to_do(Run(out)) == (set(), set())


@pytest.mark.parametrize("moves", [0, 1, 2])
def test_a_kill_while_results_are_moved_loses_and_mixes_nothing(again, monkeypatch, moves):
    move, left = superseding._move, iter(range(moves))
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(superseding, "_move", lambda *paths: (next(left), move(*paths)))
        again("grading=null", "segmentation.epochs=1")
    if moves % 2:
        assert to_do(again("grading=null", "segmentation.epochs=1"))[0] == {"unet3d"}
    assert to_do(again()) == (set(), set())


def fail_in_second_epoch(monkeypatch, error):
    run_epoch, errors = Trainer._run_epoch, [error]

    def failing(trainer, epoch, report):
        if epoch == 2 and errors:
            raise errors.pop()
        return run_epoch(trainer, epoch, report)

    monkeypatch.setattr(Trainer, "_run_epoch", failing)
    monkeypatch.setattr(checkpoints, "SAVING_SHARE", float("inf"))


@pytest.fixture
def run(out):
    """The run with one fold to train."""
    shutil.rmtree(Run(out).fold(*JOB).folder)
    return Run(out)


def test_a_checkpoint_is_resumed_under_its_own_settings_alone(again, run, trained, monkeypatch, capsys):
    fail_in_second_epoch(monkeypatch, OSError(28, "No space left on device"))
    with pytest.raises(JobError, match="disk is full"):
        train_fold(run, *JOB, segmentation_task)
    assert job_statuses(run)[0].detail == "resumes after epoch 1 of 2"
    assert not again("segmentation.learning_rate=0.1").fold(*JOB).checkpoint.exists()
    with pytest.raises(InputError, match="after it was opened"):
        train_fold(run, *JOB, segmentation_task)

    files = again().fold(*JOB)
    (files.folder / ".partial-0-checkpoint.safetensors").touch()
    train_fold(run, *JOB, segmentation_task)
    assert "Resuming after epoch 1" in capsys.readouterr().err
    assert files.weights.read_bytes() == trained.fold(*JOB).weights.read_bytes()
    assert [path.name for path in files.folder.glob("*.safetensors")] == ["weights.safetensors"]


def test_short_of_gpu_memory_a_fold_goes_on_with_activations_recomputed(run, trained, monkeypatch):
    fail_in_second_epoch(monkeypatch, torch.OutOfMemoryError("CUDA out of memory"))
    history, _ = train_fold(run, *JOB, segmentation_task)
    attempts = json.loads(run.fold(*JOB).attempts.read_bytes())
    assert [attempt["recomputes_activations"] for attempt in attempts] == [False, True]
    assert list(history["train_loss"]) == pytest.approx(
        list(trained.history("segmentation")["train_loss"][:2])
    )


def test_with_nothing_to_recompute_the_shortage_is_explained(run, monkeypatch):
    fail_in_second_epoch(monkeypatch, torch.OutOfMemoryError("CUDA out of memory"))
    monkeypatch.setattr(folds, "recompute_activations", lambda _: False)
    with pytest.raises(JobError, match="GPU ran out of memory"):
        train_fold(run, *JOB, segmentation_task)


def test_while_a_fold_trains_others_may_join_but_not_change_the_study(again, run, command):
    run.fold("grading", "test_resnet", 2).history.unlink()
    run.fold("grading", "test_resnet", 2).failure.write_text("The disk is full.")
    with held_elsewhere(run.fold(*JOB).lock):
        again()
        with pytest.raises(InputError, match="is being trained"):
            again("segmentation.epochs=1")
        status, printed = command("status", run.path)
    assert (status, "running  epoch 1 of 2" in printed) == (0, True)
    assert "failed   The disk is full." in printed
    assert [job.state for job in job_statuses(run)] == ["waiting", "done", "done", "failed"]


def test_a_second_command_on_one_folder_is_refused(own_study, run, command, tmp_path):
    run.write_record(run.record | {"finished": True})
    with held_elsewhere(run.director_lock):
        with pytest.raises(InputError, match="Another Synovia command"):
            run_study(own_study(*SMALL), run.path)
        for name, *rest in (["readings", "a.csv"], ["readers", "--junior=A", f"--out={tmp_path / 'pages'}"]):
            assert "Another Synovia command" in command(name, run.path, *rest)[1]


def test_a_read_only_run_is_refused_in_words(own_study, run, monkeypatch):
    def refuse(*_):
        raise OSError(30, "Read-only file system")

    monkeypatch.setattr("filelock.FileLock.acquire", refuse)
    with pytest.raises(InputError, match=r"Read-only file system.*copy it"):
        run_study(own_study(*SMALL), run.path)


def test_after_a_failed_job_the_book_is_still_built_and_leftovers_are_gone(own_study, run, monkeypatch):
    def fail(*_):
        raise JobError("1 of 4 trainings did not finish.")

    built, leftovers = [], [run.cache / ".partial-0-a.npz", run.path / ".book-0"]
    leftovers[0].touch()
    leftovers[1].mkdir()
    monkeypatch.setattr("synovia.pipeline.train_all", fail)
    monkeypatch.setattr("synovia.pipeline.build_book", lambda run: built.append(run.record["finished"]))
    with pytest.raises(JobError, match="1 of 4"):
        run_study(own_study(*SMALL), run.path)
    assert (built, any(path.exists() for path in leftovers)) == ([False], False)


def test_the_inputs_hashes_are_recorded(trained):
    key = pd.read_csv(trained.splits_file("grading")).iloc[0]
    assert key["grey_sha256"] == hashlib.sha256(Path(key["grey_file"]).read_bytes()).hexdigest()
    assert trained.record["packages"]["numpy"] == trained.record["versions"]["numpy"]
