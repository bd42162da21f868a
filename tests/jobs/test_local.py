import signal
import subprocess
import sys

import psutil
import pytest
import torch

from synovia import jobs
from synovia.errors import JobError
from synovia.jobs.local import visible_gpus


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("chosen", "count", "names"),
    [
        (None, 2, ["0", "1"]),
        ("3, 1", 2, ["3", "1"]),
        ("GPU-ab,9,2", 1, ["GPU-ab"]),
        ("", 0, []),
        ("-1", 0, []),
    ],
)
def test_only_the_chosen_gpus_are_used(monkeypatch, chosen, count, names):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if chosen is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", chosen)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
    assert visible_gpus() == names


def test_a_free_gpu_takes_the_next_job_while_the_other_is_busy(pretend, starts, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,2")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    run = pretend("""
while (network, fold) == ("unet3d", 1) and len(list(folder.parents[1].glob("*/*/history.csv"))) < 5:
    time.sleep(0.05)
""")
    jobs.train_all(run)
    started = [start for job in run.study.jobs() for start in starts(run, job)]
    assert [start["gpu"] for start in started] == ["5", "2", "2", "2", "2", "2"]
    assert len({start["pid"] for start in started}) == 2
    assert not any(is_running(start["pid"]) for start in started)
    assert all(run.fold(*job).notebook.exists() for job in run.study.jobs())


def test_other_jobs_outlive_failures_and_a_rerun_does_only_what_failed(pretend, starts):
    run = pretend("""
if network == "unet3d":
    1 / 0
if fold == 2:
    os.kill(os.getpid(), 9)
""")
    with pytest.raises(JobError) as error:
        jobs.train_all(run)
    message = str(error.value)
    assert message.startswith("4 of 6 trainings did not finish.")
    assert "unet3d fold 1, 2: ZeroDivisionError" in message
    assert message.count("ZeroDivisionError") == 1
    assert "unet3d fold 3: Not tried" in message
    assert "swindaf3d fold 2: The training was killed" in message
    assert "batch_size" in run.fold("segmentation", "swindaf3d", 2).failure.read_text()

    jobs.train_all(pretend())
    assert [len(starts(run, job)) for job in run.study.jobs()] == [2, 2, 1, 1, 2, 1]
    assert not any(run.fold(*job).failure.exists() for job in run.study.jobs())


def test_a_full_disk_stops_the_study(pretend, starts):
    run = pretend("if fold == 2: pathlib.Path('/dev/full').write_text('weights')")
    with pytest.raises(JobError, match=r"unet3d fold 2: .*disk is full"):
        jobs.train_all(run)
    assert [len(starts(run, job)) for job in run.study.jobs()] == [1, 1, 0, 0, 0, 0]
    assert run.fold("segmentation", "unet3d", 1).is_trained


DRIVER = """
import pathlib, signal, sys
from synovia import Run, jobs
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs inherit it ignored
jobs.local.NOTEBOOKS, jobs.visible_gpus = pathlib.Path(sys.argv[1]).parent, list
try:
    jobs.train_all(Run(sys.argv[1]))
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.parametrize(("stop", "status"), [("SIGINT", 130), ("SIGTERM", 130), ("SIGKILL", -9)])
def test_no_kernel_outlives_a_stopped_study(pretend, starts, wait_until, stop, status):
    run = pretend("time.sleep(600)")
    first = run.study.jobs()[0]
    with subprocess.Popen([sys.executable, "-c", DRIVER, run.path], stderr=subprocess.PIPE) as driver:
        kernel = wait_until(lambda: starts(run, first))[0]["pid"]
        driver.send_signal(signal.Signals[stop])
        assert driver.wait(120) == status
        wait_until(lambda: not is_running(kernel))
        assert b"Traceback" not in driver.stderr.read()
    assert [path.name for path in run.fold(*first).folder.iterdir()] == ["starts"]
