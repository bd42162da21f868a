"""Write results whole or not at all, and keep them from replacing the user's files."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from synovia.errors import InputError, raise_problems

PARTIAL = ".partial-"
# Excel runs a cell that starts so, unless an apostrophe guards it.
FORMULA_START = r"[=+\-@\t\r]"
FORMULA_GUARD = re.compile(f"^'(?={FORMULA_START})")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary file name beside ``path``, with the same ending, that becomes ``path`` on success."""
    partial = path.with_name(f"{PARTIAL}{secrets.token_hex(4)}-{path.name}")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())  # or a power cut can leave the name on an empty file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_leftovers(folder: Path, pattern: str = f"{PARTIAL}*") -> None:
    """Delete what killed processes had half written under ``folder``. Nobody else may be writing there."""
    for path in list(folder.rglob(pattern)):
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def claim_outputs(outputs: Sequence[Path], *, inputs: Sequence[Path], overwrite: bool) -> None:
    """Make the folders for ``outputs``, after refusing any that is an input or, unasked, exists."""
    protected = {path.resolve() for path in inputs}
    raise_problems(
        [
            f"{path} is one of the inputs, and would be replaced. Choose another --out."
            for path in outputs
            if path.resolve() in protected
        ]
    )
    if not overwrite and (there := [path for path in outputs if path.exists()]):
        others = f", with {len(there) - 1} more of the outputs" if there[1:] else ""
        raise InputError(f"{there[0]} exists already{others}. Choose another --out, or add --overwrite.")
    for folder in {path.parent for path in outputs}:
        make_folder(folder)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a file that is locked, as by Excel, or a disk that is full or read-only."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path} cannot be written to ({error.strerror or error}). "
            "Close any program that has it open, or choose another --out."
        ) from error


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{folder} cannot be used as a folder ({error.strerror}). Choose another --out."
        ) from None
