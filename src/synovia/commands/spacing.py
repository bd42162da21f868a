"""The ``--spacing`` option of ``segment`` and ``score masks``."""

from math import inf
from typing import TYPE_CHECKING, Annotated

import typer

from synovia.errors import InputError

if TYPE_CHECKING:
    from synovia.data.reading import Spacing

SpacingText = Annotated[
    str,
    typer.Option(
        "--spacing",
        metavar="F,R,C",
        show_default=False,
        help="The mm between frames, rows and columns, where a file lacks them. '0.6,,' gives the first.",
    ),
]


def parse_spacing(text: str) -> "Spacing":
    """Read ``0.6,0.15,0.22``. A step that is left empty is unknown."""
    try:
        frame, row, column = (float(step) if step.strip() else None for step in (text or ",,").split(","))
        if all(step is None or 0 < step < inf for step in (frame, row, column)):
            return frame, row, column
    except ValueError:
        pass
    raise InputError(
        f"--spacing is '{text}', but must be three steps above 0 mm, between frames, rows and columns, "
        "with decimal points: 0.6,0.15,0.22. Leave a step empty if the files have it: 0.6,,"
    )
