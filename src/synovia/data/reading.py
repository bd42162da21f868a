"""What the readers of every file format share: the size limits and the report of a damaged file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import prod
from pathlib import Path

from synovia.errors import InputError

MAX_PIXELS = 50_000_000  # in one picture or frame
MAX_VOXELS = 1_000_000_000  # in one scan, counting each colour channel or layer


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Report any failure to decode ``path`` as a fault in that file. ``kind`` says what was expected."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the name and the folder.")
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # decoders raise nearly every kind of exception on a damaged file
        cause = str(error).strip().rpartition("\n")[2].strip() or type(error).__name__
        raise InputError(
            f"{path} cannot be read as {kind} ({cause}). Copy or export the file again."
        ) from error


def check_size(path: Path, shape: Sequence[int], limit: int) -> None:
    """Refuse an array from the ``shape`` that its header declares, before memory is taken for it."""
    if not 0 < prod(map(int, shape)) <= limit:
        raise InputError(
            f"{path} declares {describe_shape(shape)} values, but must hold between 1 and {limit:,}. "
            "Crop it, or export it again if it is damaged."
        )


def describe_shape(shape: Sequence[int]) -> str:
    """Write a shape as people do: 12×40×56."""
    return "×".join(map(str, shape))
