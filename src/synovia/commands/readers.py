"""The two commands of the reader study."""

from pathlib import Path
from typing import Annotated

import typer

from synovia.commands.options import Overwrite, RunFolder, open_trained


def readers(
    run: RunFolder,
    out: Annotated[Path, typer.Option(help="The folder for the pages.")],
    junior: Annotated[
        list[str], typer.Option(metavar="NAME", help="Reads without and with the model. Repeat for each.")
    ],
    senior: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Reads without it only.")] = None,
    cases: Annotated[
        int | None, typer.Option(min=1, help="How many test views to read.", show_default="all")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write offline reading pages for a reader study."""
    trained = open_trained(run, "grading")

    from synovia.grading.readers import write_reading_pages
    from synovia.locks import directing

    with directing(trained):
        pages = write_reading_pages(
            trained, out, juniors=junior, seniors=senior or [], cases=cases, overwrite=overwrite
        )
    print(*pages, sep="\n")


def readings(
    run: RunFolder,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="The saved CSVs, or their folder.")],
) -> None:
    """Add readers' saved grades to a run, and build its book again."""
    from synovia.grading.readers import add_readings
    from synovia.locks import directing
    from synovia.report.book import build_book
    from synovia.runs import Run

    trained = Run(run)
    with directing(trained):  # two at once would each write the key without the other's grades
        print(f"The run holds {len(add_readings(trained, files))} reading(s). Building the book.")
        print(build_book(trained))
