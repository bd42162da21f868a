"""What the readers of every format share: their result, size limits and report of a damaged file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import isclose, prod
from pathlib import Path

import numpy as np

from synovia.errors import InputError

MAX_PIXELS = 50_000_000  # in one picture or frame
MAX_VOXELS = 1_000_000_000  # in one scan, counting each colour channel or layer
MAX_FRAMES = 100_000  # in a scan that is stored frame by frame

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


@contextmanager
def collecting(path: Path, problems: list[str]) -> Iterator[None]:
    """Let a batch go on: whatever stops the work on ``path`` joins ``problems``."""
    try:
        yield
    except InputError as error:
        problems.append(str(error))
    except Exception as error:  # such as a full disk, or too little memory for this one scan
        problems.append(f"{path} could not be finished ({type(error).__name__}: {error}).")


def check_size(path: Path, shape: Sequence[int], limit: int) -> None:
    """Refuse an array from the ``shape`` that its header declares, before memory is taken for it."""
    if not 0 < prod(map(int, shape)) <= limit:
        raise InputError(
            f"{path} declares {describe_shape(shape)} values, but must hold between 1 and {limit:,}. "
            "Crop it, or export it again if it is damaged."
        )


def spacings_disagree(first: Spacing, second: Spacing) -> bool:
    """Whether a step that both know differs by more than rounding."""
    return any(a and b and not isclose(a, b, rel_tol=0.01) for a, b in zip(first, second, strict=True))


def describe_spacing(spacing_mm: Spacing) -> str:
    """Write a spacing as 0.6×0.15×0.22, with a question mark for an unknown step."""
    return "×".join(f"{step:.6g}" if step else "?" for step in spacing_mm)


def describe_shape(shape: Sequence[int]) -> str:
    """Write a shape as people do: 12×40×56."""
    return "×".join(map(str, shape))
