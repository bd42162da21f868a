"""submitit's local executor stands in for the cluster. measure/slurm.py tries a real one."""

import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import submitit

from synovia import InputError
from synovia.errors import JobError
from synovia.jobs import slurm, train_all
from synovia.project import PROJECT


class LocalCluster(submitit.LocalExecutor):
    def __init__(self, folder):
        super().__init__(folder)
        self.update_parameters(timeout_min=20, stderr_to_stdout=True)
        self.submitted = []

    def submit(self, training, run_dir, job):
        self.submitted.append((job, super().submit(training, run_dir, job)))
        return self.submitted[-1][1]

    def queued(self, _):
        return {job: slurm.Queued("RUNNING", "None") for job, sent in self.submitted if not sent.done()}


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(slurm, "POLL_SECONDS", 0.1)

    def start(run):
        cluster = LocalCluster(slurm._folder(run))
        monkeypatch.setattr(slurm, "_executor", lambda *_: cluster)
        monkeypatch.setattr(slurm, "queued", cluster.queued)
        return cluster

    return start


@pytest.fixture
def last_job(pretend, tmp_path, monkeypatch):
    """A pretend run with one job left, and a copy of the project in which the node finds its notebook."""

    def make(source):
        run = pretend(source)
        *done, job = run.study.jobs()
        for files in (run.fold(*job) for job in done):
            files.folder.mkdir(parents=True)
            files.history.touch()
        shutil.copytree(PROJECT / "src", tmp_path / "node/src")
        (tmp_path / "node/notebooks").mkdir()
        shutil.copy(tmp_path / "train_segmentation.ipynb", tmp_path / "node/notebooks")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "node/src"))
        return run, job

    return make


def test_a_job_outlives_ctrl_c_and_a_requeue_and_is_submitted_once(
    last_job, cluster, starts, wait_until, monkeypatch, tmp_path, capsys
):
    run, job = last_job("if len((folder / 'starts').read_text().splitlines()) == 1: time.sleep(600)")
    cluster = cluster(run)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(slurm.StudyProgress, "show", lambda *_: signal.raise_signal(signal.SIGTERM))
        train_all(run, ["time=5"])
    assert "go on. Repeat the command" in capsys.readouterr().err

    def preempt():
        kernel = wait_until(lambda: starts(run, job))[0]["pid"]
        os.kill(psutil.Process(kernel).ppid(), signal.SIGUSR2)

    with ThreadPoolExecutor() as pool:
        pool.submit(preempt)
        train_all(run, ["time=5"])
    assert len(cluster.submitted) == 1
    assert len(starts(run, job)) == 2
    assert not any(psutil.pid_exists(start["pid"]) for start in starts(run, job))
    assert run.fold(*job).is_trained
    assert not run.fold(*job).failure.exists()
    assert not list(tmp_path.rglob("*.pkl"))


def test_a_job_that_vanishes_is_reported(last_job, cluster):
    run, job = last_job("os.kill(os.getppid(), 9); time.sleep(600)")
    cluster(run)
    with pytest.raises(JobError, match="swindaf3d fold 3: The job was cancelled, or ended early"):
        train_all(run, ["time=5"])
    assert "cancelled" in run.fold(*job).failure.read_text()


def test_options_are_read_as_sbatch_writes_them():
    options = ["time=1-12:00:00", "--cpus-per-task=8", "exclusive", "export=ALL,A=b"]
    expected = {"time": "1-12:00:00", "cpus_per_task": "8", "exclusive": True, "export": "ALL,A=b"}
    assert slurm.parse_options(options) == expected


@pytest.mark.parametrize(
    "option", ["", "mem=", "partition gpu", "mem=1\nhostname", "job-name=mine", "nodes=2"]
)
def test_a_bad_option_is_refused(option):
    with pytest.raises(InputError, match="--slurm"):
        slurm.parse_options([option])


def test_a_machine_without_slurm_is_explained(pretend, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="login node"):
        train_all(pretend(), ["partition=gpu"])
