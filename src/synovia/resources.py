"""Say what to do when memory or disk space runs out, however a library words that."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from synovia.errors import InputError, JobError

FULL_BELOW_BYTES = 2**20
FULL_DISK = (
    "The disk is full, or your quota is used up. Free some space where the run folder and the temporary "
    "folder are, and repeat the command. A run's earlier/ holds out-of-date results, which you may "
    "not need; but keep its readers' grades, if it has any."
)
# By text, since torch, safetensors and the book's subprocess each raise a kind of their own.
ADVICE = {
    "No space left on device|quota exceeded|not enough space on the disk": FULL_DISK,
    "CUDA.*out of memory|(CUBLAS|CUDNN)_STATUS_ALLOC_FAILED": (
        "The GPU ran out of memory. Use a GPU that is free or larger, or lower batch_size, size or width."
    ),
    "MemoryError|allocate (memory|\\d)|DefaultCPUAllocator|bad_alloc|DataLoader worker.*(exited|Killed)": (
        "The machine ran out of memory. Close other programs, or lower batch_size, size or width. "
        "On Slurm, ask for more mem."
    ),
}


def advice_for(error: str) -> str | None:
    """What to do about an error, from its name and text, if it tells of a full disk or memory."""
    return next((advice for symptom, advice in ADVICE.items() if re.search(symptom, error)), None)


@contextmanager
def explaining_exhaustion(folder: Path | None = None) -> Iterator[None]:
    """Replace such an error by advice. Some writers give no cause, so ``folder``'s disk is looked at too."""
    try:
        yield
    except Exception as error:
        advice = advice_for(f"{type(error).__name__}: {error}")
        if folder and folder.exists() and shutil.disk_usage(folder).free < FULL_BELOW_BYTES:
            advice = advice or FULL_DISK
        if not advice or advice in str(error):
            raise
        if isinstance(error, InputError):  # it names the files, and has no traceback
            raise InputError(f"{error}\n{advice}") from None
        raise JobError(advice) from error
