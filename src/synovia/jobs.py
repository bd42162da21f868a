"""Run the training notebooks through papermill."""

import ast
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import papermill
from IPython.core.getipython import get_ipython
from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient.exceptions import DeadKernelError

from synovia.errors import InputError, JobError, suggest
from synovia.progress import ProgressFile, StudyProgress
from synovia.project import PROJECT
from synovia.runs import Run

MODEL_PARAMETER = {"segmentation": "network", "grading": "backbone"}


def train_all(run: Run) -> None:
    """Execute a notebook for every model and fold that is not trained yet."""
    jobs = [job for job in run.study.jobs() if not run.fold(*job).is_trained]
    if not jobs:
        return
    progress = StudyProgress([model for _, model, _ in jobs])
    # One kernel serves them all: importing torch again would take as long as a small job.
    with start_kernel() as kernel:
        for half, model, fold in jobs:
            files = run.fold(half, model, fold)
            files.folder.mkdir(parents=True, exist_ok=True)
            files.progress.unlink(missing_ok=True)
            parameters = {"study": None, "run_dir": str(run.path), MODEL_PARAMETER[half]: model, "fold": fold}
            with progress.job(f"{model}, fold {fold}", ProgressFile(files.progress)):
                execute(PROJECT / "notebooks" / f"train_{half}.ipynb", files.notebook, parameters, kernel)


class Kernel(AsyncKernelManager):
    """Asynchronous, because with the blocking manager papermill waits for a dead kernel for ever."""

    _last_client: AsyncKernelClient | None = None

    def client(self, **options: Any) -> Any:
        self.disconnect()  # papermill leaves its sockets open when the kernel is not its own
        self._last_client = super().client(**options)
        return self._last_client

    def disconnect(self) -> None:
        if self._last_client:
            self._last_client.stop_channels()


@contextmanager
def start_kernel() -> Iterator[Kernel]:
    # With no folders to search, "python3" is this environment's Python, whatever kernels the user has.
    kernel = Kernel(kernel_name="python3", kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    run_sync(kernel.start_kernel)(extra_arguments=["--HistoryManager.enabled=False", "--log-level=ERROR"])
    try:
        yield kernel
    finally:
        kernel.disconnect()
        if kernel.has_kernel:
            run_sync(kernel.shutdown_kernel)(now=True)


def execute(notebook: Path, executed: Path, parameters: dict[str, Any], kernel: Kernel) -> None:
    """Run ``notebook`` and save it, outputs and all, as ``executed``."""
    logging.getLogger("papermill").setLevel(logging.ERROR)
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)  # it would report Ctrl-C as a dead kernel
    try:
        papermill.execute_notebook(notebook, executed, parameters, progress_bar=False, km=kernel)
    except papermill.PapermillExecutionError as error:
        fault = InputError if error.ename == InputError.__name__ else JobError
        raise fault(f"{error.ename}: {error.evalue}\nThe executed notebook is {executed}") from None
    except DeadKernelError:
        raise JobError(
            "The notebook's kernel died, most often for lack of memory. Lower batch_size, size or width.\n"
            f"The executed notebook is {executed}"
        ) from None


def refuse_undeclared_parameters() -> None:
    """Fail where papermill would only warn.

    A notebook calls this in the cell after its parameters, so the check also holds when someone starts
    papermill themselves. papermill puts the values that it was given in a cell between the two.
    """
    shell = get_ipython()
    cells = shell.user_ns["In"] if shell else []
    if len(cells) < 3 or not cells[-2].startswith("# Parameters\n"):
        return
    declared, given = _assigned_names(cells[-3]), _assigned_names(cells[-2])
    for name in given:
        if name not in declared:
            raise InputError(f"'{name}' is not a parameter of this notebook. {suggest(name, declared)}")


def _assigned_names(source: str) -> list[str]:
    names = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]
