"""Share jobs among this machine's GPUs. A Slurm job runs this same code, with one job to do."""

import os
from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing

from jupyter_core.utils import ensure_event_loop

from synovia.errors import InputError, JobError
from synovia.jobs.failures import SKIPPED, explain, is_hopeless, record_failure
from synovia.jobs.kernels import Kernel, execute, start_kernel
from synovia.progress import Job, StudyProgress
from synovia.project import PROJECT
from synovia.resources import FULL_DISK
from synovia.runs import Run

NOTEBOOKS = PROJECT / "notebooks"
MODEL_PARAMETER = {"segmentation": "network", "grading": "backbone"}


def visible_gpus() -> list[str]:
    """What to call each usable GPU in ``CUDA_VISIBLE_DEVICES``."""
    import torch  # only here, so that a Slurm job does not hold a second copy beside its kernel's

    count = torch.cuda.device_count()
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES")
    # CUDA drops the first name that it does not know, and all that follow.
    return [name.strip() for name in chosen.split(",")][:count] if chosen else list(map(str, range(count)))


def _shares(gpus: Sequence[str]) -> list[dict[str, str]]:
    """The environment variables that give each worker its GPU and its part of the cores."""
    if len(gpus) < 2:
        return [{}]
    import torch

    cores = str(max(1, torch.get_num_threads() // len(gpus)))
    return [{"CUDA_VISIBLE_DEVICES": gpu, "OMP_NUM_THREADS": cores} for gpu in gpus]


class Worker:
    """A thread that trains job after job in one kernel: importing torch takes as long as a small job."""

    def __init__(self, variables: dict[str, str]) -> None:
        self._variables = variables
        self._thread = ThreadPoolExecutor(1)
        self._kernel: Kernel | None = None
        self._open = ExitStack()

    def start(self, run: Run, job: Job) -> Future[None]:
        return self._thread.submit(self._train, run, job)

    def close(self) -> None:
        """Stop at once, even amid a job."""
        closed = self._thread.submit(self._close_kernel)
        while wait([closed], timeout=0.05).not_done:
            if kernel := self._kernel:
                kernel.kill()
        self._thread.submit(lambda: ensure_event_loop().close())  # the one that the kernels used
        self._thread.shutdown()

    def _train(self, run: Run, job: Job) -> None:
        half, model, fold = job
        files = run.fold(*job)
        if files.is_trained:  # by another process, in the meantime
            return
        files.folder.mkdir(parents=True, exist_ok=True)
        for stale in (files.progress, files.notebook, files.failure):
            stale.unlink(missing_ok=True)
        if is_hopeless(run, job):
            raise JobError(SKIPPED)
        parameters = {"study": None, "run_dir": str(run.path), MODEL_PARAMETER[half]: model, "fold": fold}
        try:
            self._kernel = self._kernel or self._open.enter_context(start_kernel(**self._variables))
            execute(NOTEBOOKS / f"train_{half}.ipynb", files.notebook, parameters, self._kernel)
        except Exception:
            self._close_kernel()  # a failure can leave memory taken or CUDA unusable
            raise

    def _close_kernel(self) -> None:
        self._kernel = None
        self._open.close()


def train_locally(run: Run, jobs: Sequence[Job], gpus: Sequence[str] = ()) -> dict[Job, str]:
    """Train ``jobs``, one at a time on each of ``gpus``. Return the advice for each that failed."""
    waiting = deque(jobs)
    running: dict[Future[None], tuple[Job, Worker]] = {}
    failures = {}
    with ExitStack() as stack:
        progress = stack.enter_context(StudyProgress(jobs))
        idle = deque(stack.enter_context(closing(Worker(share))) for share in _shares(gpus))
        while waiting or running:
            while waiting and idle:
                job, worker = waiting.popleft(), idle.popleft()
                running[worker.start(run, job)] = job, worker
            progress.show({job: run.fold(*job).progress for job, _ in running.values()})
            for ended in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                job, worker = running.pop(ended)
                idle.append(worker)
                # Recorded in this thread, which hears signals first: a job that is stopped has not failed.
                if error := ended.exception():
                    named = isinstance(error, JobError | InputError)
                    failures[job] = explain(str(error) if named else f"{type(error).__name__}: {error}")
                    record_failure(run.fold(*job), failures[job])
                    if failures[job] == FULL_DISK:
                        waiting.clear()
                progress.finish(job, trained=not error)
    return failures
