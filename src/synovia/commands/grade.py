"""``synovia grade``."""

from pathlib import Path
from typing import Annotated

import typer

from synovia.commands.options import Overwrite, RunFolder, open_trained


def grade(
    run: RunFolder,
    views: Annotated[
        list[Path],
        typer.Argument(
            metavar="SHEET | PICTURE...",
            help="A sheet with a column grey, and perhaps doppler; or grey-scale pictures.",
        ),
    ],
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    doppler: Annotated[Path | None, typer.Option(help="The Doppler picture of a single PICTURE.")] = None,
    coverage: Annotated[
        float, typer.Option(help="The share of views whose range of grades should hold the true one.")
    ] = 0.9,
    attention: Annotated[
        bool, typer.Option(help="Draw where the model looked, in a folder beside --out.")
    ] = True,
    overwrite: Overwrite = False,
) -> None:
    """Grade new views from 0 to 3, and say when to doubt a grade."""
    trained = open_trained(run, "grading")

    from synovia.grading.new_views import attention_folder, grade_views

    graded = grade_views(
        trained, views, out, doppler=doppler, coverage=coverage, attention=attention, overwrite=overwrite
    )
    pictures = f", and attention pictures to {attention_folder(out)}" if attention else ""
    print(f"Wrote {len(graded)} grade(s) to {out}{pictures}")
