"""What the readers of every format share: their result, size limits and report of a damaged file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import prod
from pathlib import Path

import numpy as np

from synovia.errors import InputError

MAX_PIXELS = 50_000_000  # in one picture or frame
MAX_VOXELS = 1_000_000_000  # in one scan, counting each colour channel or layer

Spacing = tuple[float | None, float | None, float | None]  # between frames, rows, columns; None if unknown


@dataclass(frozen=True, eq=False)
class Stack:
    """What a file or a folder of frames holds, before it is taken as a scan or as a mask."""

    values: np.ndarray  # (frames, rows, columns, channels)
    spacing_mm: Spacing = (None, None, None)
    affine: np.ndarray | None = None  # (4, 4): from (frame, row, column, 1) to DICOM's LPS axes, in mm
    tags: dict[str, str] = field(default_factory=dict)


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
