"""Send each job to a Slurm cluster through submitit, and follow them until they end.

Slurm's queue is the only record of what is submitted, and results come back through the run folder alone.
submitit's pickles and logs stay in a private cache folder.
"""

import hashlib
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import submitit
from platformdirs import user_cache_path
from submitit.core.utils import FailedJobError
from submitit.helpers import Checkpointable, clean_env

from synovia.errors import InputError, JobError
from synovia.jobs.failures import explain, read_failure, record_failure
from synovia.jobs.local import train_locally
from synovia.progress import Job, StudyProgress, console
from synovia.resources import FULL_DISK
from synovia.runs import Run

DEFAULT_MINUTES = 240
MOST_REQUEUES = 50
POLL_SECONDS = 10
OPTION = re.compile(r"(?:--)?(?P<key>[a-z][\w-]*)(?:=(?P<value>.+))?")
# One process trains one fold, and the job is found again by its name, comment and log.
RESERVED = {"array", "comment", "error", "job_name", "nodes", "ntasks", "ntasks_per_node", "output", "signal"}
# Neither srun, since Slurm 22.05, nor torch would know how many cores the job has.
PASS_ON_CORES = (
    "export SRUN_CPUS_PER_TASK=$SLURM_CPUS_ON_NODE OMP_NUM_THREADS=${OMP_NUM_THREADS:-$SLURM_CPUS_ON_NODE}"
)


class Queued(NamedTuple):
    state: str
    reason: str


class SlurmTraining(Checkpointable):
    """What runs on a node. submitit queues it again near its time limit, and it resumes by itself."""

    def __call__(self, run_dir: str, job: Job) -> None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            for advice in train_locally(Run(run_dir), [job]).values():
                console.print(advice)  # to the log too, in case the run folder has no room for it
        except KeyboardInterrupt:
            # Slurm warns before it pre-empts. A job that left now would count as complete, not be requeued.
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            threading.Event().wait()


def train_on_slurm(run: Run, jobs: Sequence[Job], options: Sequence[str]) -> dict[Job, str]:
    """Submit the ``jobs`` that are not queued yet, and wait for all. Return advice for each that failed."""
    executor = _executor(run, parse_options(options))
    try:
        console.print(f"Training on Slurm, under the job name {_job_name(run)}")
        if not any(re.search("gpu.*=|gres=", option) for option in options):
            console.print("Warning: no GPU is asked for. Most clusters need --slurm gpus=1 to give one.")
        failures = _follow(run, jobs, executor)
    except KeyboardInterrupt:
        console.print(
            "The jobs on Slurm go on. Repeat the command to follow them and build the book, "
            f"or cancel them with: scancel --name {_job_name(run)}"
        )
        raise
    for pickle in _folder(run).glob("*.pkl"):
        pickle.unlink(missing_ok=True)
    return failures


def parse_options(options: Sequence[str]) -> dict[str, str | bool]:
    """Read ``KEY=VALUE``, or a bare ``KEY`` for a flag. sbatch itself judges the keys and values."""
    parsed: dict[str, str | bool] = {}
    for option in options:
        if not (match := OPTION.fullmatch(option)):
            raise InputError(f"--slurm {option!r} is not an sbatch option. Write it as in partition=gpu.")
        key = match["key"].replace("-", "_")
        if key in RESERVED:
            raise InputError(f"--slurm {option}: Synovia sets '{match['key']}' itself. Leave it out.")
        parsed[key] = match["value"] or True
    return parsed


def queued(run: Run) -> dict[Job, Queued]:
    """The run's jobs that wait or run on Slurm. It is only asked if this user has submitted some."""
    if not _folder(run).exists() or not shutil.which("squeue"):
        return {}
    command = ["squeue", "--noheader", "--all", f"--name={_job_name(run)}", "--format=%k|%T|%r"]
    answer = subprocess.run(command, capture_output=True, text=True)
    if answer.returncode:
        raise JobError(f"Slurm does not answer ({answer.stderr.strip()}). Jobs that it has taken go on.")
    jobs = {_comment(job): job for job in run.study.jobs()}
    rows = (line.split("|", 2) for line in answer.stdout.splitlines())
    return {jobs[comment]: Queued(*row) for comment, *row in rows if comment in jobs}


def _follow(run: Run, jobs: Sequence[Job], executor: submitit.Executor) -> dict[Job, str]:
    ids = _submit(run, jobs, executor)
    unfinished, failures = list(jobs), {}
    said: set[str] = set()
    with StudyProgress(jobs) as progress:
        while unfinished:
            time.sleep(POLL_SECONDS)
            try:
                queue = queued(run)
            except JobError as silence:  # controllers are restarted now and then, and a study takes days
                _say_once(f"{silence} Trying again.", said)
                continue
            for job in [job for job in unfinished if job not in queue]:
                files = run.fold(*job)
                if not files.is_trained:
                    if job not in ids and not files.failure.exists():  # an earlier command's, since cancelled
                        ids |= _submit(run, [job], executor)
                        continue
                    failures[job] = read_failure(files) or _explain_loss(run, ids[job])
                    record_failure(files, failures[job])
                unfinished.remove(job)
                progress.finish(job, trained=job not in failures)
            if queue and FULL_DISK in failures.values():
                subprocess.run(["scancel", f"--name={_job_name(run)}"])
                break
            running = [job for job in unfinished if job in queue and queue[job].state == "RUNNING"]
            progress.show({job: run.fold(*job).progress for job in running})
            for row in queue.values():
                if row.state == "PENDING" and row.reason != "None":
                    _say_once(f"Jobs wait in the queue. Slurm's reason: {row.reason}", said)
    return failures


def _say_once(text: str, said: set[str]) -> None:
    if text not in said:
        console.print(text)
        said.add(text)


def _submit(run: Run, jobs: Sequence[Job], executor: submitit.Executor) -> dict[Job, str]:
    """Return Slurm's number for each job that is newly submitted."""
    ids = {}
    # A command that itself runs in a Slurm job must not pass that job's limits on, only the site's settings.
    site = {name: value for name, value in os.environ.items() if name.startswith(("SLURM_CONF", "SBATCH_"))}
    with clean_env():
        os.environ.update(site)
        queue = queued(run)
        for job in jobs:
            files = run.fold(*job)
            if job in queue or files.is_trained:
                continue
            files.folder.mkdir(parents=True, exist_ok=True)
            executor.update_parameters(comment=_comment(job))
            try:
                ids[job] = executor.submit(SlurmTraining(), str(run.path), job).job_id
            except FailedJobError as refusal:
                kept = f" The {len(ids)} jobs that it took go on." if ids else ""
                raise InputError(
                    f"Slurm refused a job: {str(refusal).strip()}\n"
                    f"Correct the --slurm options, or repeat the command when the queue has room.{kept}"
                ) from None
    return ids


def _executor(run: Run, options: dict[str, str | bool]) -> submitit.Executor:
    if not shutil.which("sbatch"):
        raise InputError("--slurm needs sbatch, which is not here. Run this on the cluster's login node.")
    _folder(run).mkdir(mode=0o700, parents=True, exist_ok=True)
    python = f"{shlex.quote(sys.executable)} -P"  # -P: import nothing from the working folder
    executor = submitit.SlurmExecutor(_folder(run), max_num_timeout=MOST_REQUEUES, python=python)
    executor.update_parameters(
        job_name=_job_name(run),
        ntasks_per_node=1,
        wckey=None,
        stderr_to_stdout=True,
        setup=[PASS_ON_CORES],
        additional_parameters={"time": DEFAULT_MINUTES, "requeue": True} | options,
    )
    return executor


def _explain_loss(run: Run, slurm_id: str) -> str:
    """For a job that left the queue with neither a result nor a word of why."""
    log = _folder(run) / f"{slurm_id}_0_log.out"
    if not log.exists():
        return (
            "The job left the queue with no log: it was cancelled, or the nodes cannot write to "
            f"{log.parent}. If so, set XDG_CACHE_HOME to a folder that they share."
        )
    text = log.read_text(encoding="utf-8", errors="replace")
    if FULL_DISK in text:
        return FULL_DISK
    if (advice := explain(text)) != text:
        return advice
    if "timed-out too many times" in text:
        return f"The job reached its time limit {MOST_REQUEUES} times. Ask for more, with --slurm time=…"
    return f"The job was cancelled, or ended early. Slurm's logs are in {log.parent}"


def _job_name(run: Run) -> str:
    return f"synovia-{hashlib.sha256(bytes(run.path)).hexdigest()[:10]}"


def _comment(job: Job) -> str:
    return "/".join(map(str, job))


def _folder(run: Run) -> Path:
    return user_cache_path("synovia") / "slurm" / _job_name(run)
