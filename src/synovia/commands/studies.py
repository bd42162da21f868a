"""The commands that take a study."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from synovia.commands.options import Changes, Overwrite, StudyName


def run(
    study: StudyName,
    out: Annotated[
        Path | None, typer.Option(help="The run folder.", show_default="runs/<study name>")
    ] = None,
    changes: Changes = None,
) -> None:
    """Train and test a study's models, and build its book."""
    from synovia.study import load_study

    settings = load_study(study, changes or [])

    from synovia.pipeline import run_study

    try:
        print(run_study(settings, out or Path("runs", Path(study).stem)))
    except KeyboardInterrupt:
        print("Stopped. Repeat the command to carry on from the finished folds.", file=sys.stderr)
        raise


def densify(
    study: StudyName,
    out: Annotated[Path, typer.Option(help="The folder for the masks, their sheet and the contact sheets.")],
    changes: Changes = None,
    overwrite: Overwrite = False,
) -> None:
    """Fill in the frames that nobody outlined, for you to review."""
    from synovia.study import load_study

    settings = load_study(study, changes or [])

    from synovia.segmentation.densify import densify_study

    print(densify_study(settings, out, overwrite=overwrite))


def phantoms(
    out: Annotated[Path, typer.Option(help="A new or empty folder.")], changes: Changes = None
) -> None:
    """Write the demo's phantoms as ordinary files: an example of how to lay out your own data."""
    from synovia.phantom.cohort_files import write_example
    from synovia.study import load_study

    print(write_example(load_study("demo", changes or []), out))
