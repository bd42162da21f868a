"""Keep processes that share a run folder out of each other's way.

The locks are the operating system's, so they die with their process and none is ever left stale.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from synovia.errors import InputError
from synovia.progress import console
from synovia.runs import Layout

PROBE_SECONDS = 1  # is_held takes a free lock for an instant, which must not pass for a holder


@contextmanager
def waiting_for(path: Path, work: str) -> Iterator[None]:
    """Hold the lock ``path``, after any other process has finished the ``work`` that it guards."""
    lock = FileLock(path)
    try:
        lock.acquire(timeout=PROBE_SECONDS)
    except Timeout:
        console.print(f"Waiting for another process to finish {work}")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def directing(layout: Layout) -> Iterator[None]:
    """Be the one command that changes the folder's study, readings or book. A process may nest this."""
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(layout.director_lock, is_singleton=True).acquire(PROBE_SECONDS))
        except Timeout:
            raise InputError(
                f"Another Synovia command is working in {layout.path}. Let it end, which 'synovia status' "
                "shows, or stop it."
            ) from None
        except OSError as error:
            raise InputError(
                f"{layout.path} cannot be written to ({error.strerror}). To carry its study on, copy it to "
                "a folder of your own."
            ) from None
        yield


def is_held(path: Path) -> bool:
    """Whether a living process holds the lock ``path``."""
    if not path.exists():
        return False
    try:
        with FileLock(path, timeout=0):
            return False
    except OSError as error:  # in a folder that we may only read, there is no telling
        return isinstance(error, Timeout)


def is_training(layout: Layout) -> bool:
    return any(map(is_held, layout.fold_locks()))
