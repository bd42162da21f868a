"""Arguments and options that several commands take."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from synovia.runs import Run
    from synovia.settings import Half

StudyName = Annotated[str, typer.Argument(metavar="STUDY", help="demo, paper, best or a YAML study file.")]
RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A folder that 'synovia run' wrote.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace results that exist already.")]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, such as grading.epochs=5."),
]


def open_trained(path: Path, half: "Half") -> "Run":
    """The finished run whose model a command applies."""
    from synovia.runs import PHANTOMS, Run

    trained = Run(path)
    trained.require(half)
    if trained.source(half) == PHANTOMS:
        print("This model has only seen phantoms: do not rely on it for real scans.", file=sys.stderr)
    return trained
