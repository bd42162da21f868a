"""Train a study's models, a notebook for each model and fold, on this machine or on a Slurm cluster."""

import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from synovia.jobs.failures import raise_failures
from synovia.jobs.kernels import refuse_undeclared_parameters
from synovia.jobs.local import train_locally, visible_gpus
from synovia.jobs.slurm import train_on_slurm
from synovia.progress import console
from synovia.runs import Run

__all__ = ["refuse_undeclared_parameters", "train_all"]


def train_all(run: Run, slurm: Sequence[str] = ()) -> None:
    """Train every model and fold that is not trained yet, then raise one error for all that failed.

    ``slurm`` holds sbatch options, such as ``"partition=gpu"``. Without any, the jobs run here.
    """
    jobs = [job for job in run.study.jobs() if not run.fold(*job).is_trained]
    if not jobs:
        return
    for job in jobs:
        run.fold(*job).failure.unlink(missing_ok=True)
    with _sigterm_as_ctrl_c():
        if slurm:
            failures = train_on_slurm(run, jobs, slurm)
        else:
            gpus = visible_gpus()
            console.print(f"Training on GPU {', '.join(gpus)}" if gpus else "Training on the CPU")
            failures = train_locally(run, jobs, gpus)
    raise_failures(run, failures)


@contextmanager
def _sigterm_as_ctrl_c() -> Iterator[None]:
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
