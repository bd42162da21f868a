"""The ``synovia`` command."""

import sys

import typer

from synovia.commands import grade, readers, score, segment, studies
from synovia.errors import InputError, JobError

app = typer.Typer(
    help="Rerun two synovitis ultrasound papers on phantoms or on your own scans.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

for command in (
    studies.check,
    studies.run,
    studies.evaluate,
    segment.segment,
    grade.grade,
    studies.densify,
    readers.readers,
    readers.readings,
    studies.phantoms,
):
    app.command()(command)
app.add_typer(score.app, name="score")


def main() -> None:
    try:
        app()
    except (InputError, JobError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
