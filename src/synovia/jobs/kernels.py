"""Execute a notebook through papermill, in a kernel of this environment."""

import ast
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import papermill
from IPython.core.getipython import get_ipython
from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient.exceptions import DeadKernelError

from synovia.errors import InputError, JobError, suggest
from synovia.outputs import atomic

KERNEL_OPTIONS = [
    "--HistoryManager.enabled=False",
    "--InteractiveShellApp.ignore_cwd=True",  # or a stray torch.py in the working folder would be imported
    "--log-level=ERROR",
]
START_SECONDS = 600  # many jobs that start at once can wait long for a cluster's file system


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

    def kill(self) -> None:
        """End the process. Unlike the manager's own methods, this may be called from any thread."""
        if process := getattr(self.provisioner, "process", None):
            process.kill()


@contextmanager
def start_kernel(**variables: str) -> Iterator[Kernel]:
    """Start a kernel with these environment ``variables``. It ends by itself if this process is killed."""
    with TemporaryDirectory(prefix="synovia-") as private:
        kernel = Kernel(
            # With no folders to search, "python3" is this environment's Python, whatever the user has.
            kernel_name="python3",
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            connection_file=str(Path(private, "kernel.json")),
            # Sockets in a private folder: the machine's other users could listen in on a port.
            **({"transport": "ipc", "ip": str(Path(private, "s"))} if os.name == "posix" else {}),
        )
        variables["IPYTHONDIR"] = private
        try:
            run_sync(kernel.start_kernel)(extra_arguments=KERNEL_OPTIONS, env=os.environ | variables)
            yield kernel
        finally:
            kernel.disconnect()
            if kernel.has_kernel:
                run_sync(kernel.shutdown_kernel)(now=True)


def execute(notebook: Path, executed: Path, parameters: dict[str, Any], kernel: Kernel) -> None:
    """Run ``notebook`` and save it as ``executed``, with its outputs or its traceback."""
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)  # it would report a dead kernel a second time
    with atomic(executed) as partial:
        try:
            papermill.execute_notebook(
                _literal(notebook),
                _literal(partial),
                parameters,
                progress_bar=False,
                request_save_on_cell_execute=False,
                start_timeout=START_SECONDS,
                km=kernel,
            )
            return
        except papermill.PapermillExecutionError as error:
            fault = InputError if error.ename == InputError.__name__ else JobError
            failure = fault(f"{error.ename}: {error.evalue}")
        except DeadKernelError:
            raise JobError("The notebook's kernel died.") from None
    raise failure


def _literal(path: Path) -> str:
    """papermill takes braces in a path for the name of a parameter."""
    return str(path).replace("{", "{{").replace("}", "}}")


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
