"""The commands that prepare, train and test studies."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from synovia.commands.options import Changes, Overwrite, RunFolder, StudyName


def run(
    study: StudyName,
    out: Annotated[
        Path | None, typer.Option(help="The run folder.", show_default="runs/<study name>")
    ] = None,
    changes: Changes = None,
    slurm: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE",
            help="Train on a Slurm cluster, with this sbatch option, such as partition=gpu. Repeat for more.",
        ),
    ] = None,
) -> None:
    """Train and test a study's models, and build its book."""
    from synovia.study import load_study

    settings = load_study(study, changes or [])

    from synovia.pipeline import run_study

    try:
        print(run_study(settings, out or Path("runs", Path(study).stem), slurm or []))
    except KeyboardInterrupt:
        print("Stopped. Repeat the command to carry on from the last saved epoch.", file=sys.stderr)
        raise


def check(
    study: StudyName,
    out: Annotated[
        Path | None,
        typer.Option(help="The folder for the contact sheets.", show_default="runs/contact-sheets"),
    ] = None,
    changes: Changes = None,
) -> None:
    """Find every problem in a study's data, and estimate its time and memory."""
    from synovia.study import load_study

    settings = load_study(study, changes or [])

    from synovia.checks.study import check_study

    check_study(settings, out)


def evaluate(
    run: RunFolder,
    sheet: Annotated[
        Path, typer.Argument(metavar="SHEET", help="The new cohort, with its reference labels.")
    ],
    out: Annotated[Path, typer.Option(help="A new or empty folder.")],
    changes: Changes = None,
) -> None:
    """Score a run's models on a new cohort, and build a book of that."""
    from synovia.runs import Run

    trained = Run(run)

    from synovia.evaluating import evaluate_run
    from synovia.report.book import build_book

    print(build_book(evaluate_run(trained, sheet, out, changes or [])))


def densify(
    study: StudyName,
    out: Annotated[Path, typer.Option(help="The folder for the masks, their sheet and the contact sheets.")],
    changes: Changes = None,
    overwrite: Overwrite = False,
) -> None:
    """Fill in the frames that nobody outlined, for you to review."""
    from synovia.study import load_study

    settings = load_study(study, changes or [])

    from synovia.segmentation.densify.command import densify_study

    print(densify_study(settings, out, overwrite=overwrite))


def phantoms(
    out: Annotated[Path, typer.Option(help="A new or empty folder.")], changes: Changes = None
) -> None:
    """Write the demo's phantoms as ordinary files: an example of how to lay out your own data."""
    from synovia.phantom.cohort_files import write_example
    from synovia.study import load_study

    print(write_example(load_study("demo", changes or []), out))
