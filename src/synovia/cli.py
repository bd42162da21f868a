"""The ``synovia`` command."""

import gc
import sys

import typer

from synovia.commands import bench, grade, readers, score, segment, status, studies
from synovia.errors import InputError, JobError
from synovia.resources import explaining_exhaustion

app = typer.Typer(
    help="Rerun two synovitis ultrasound papers on phantoms or on your own scans.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

for command in (
    studies.check,
    studies.run,
    status.status,
    studies.evaluate,
    segment.segment,
    grade.grade,
    studies.densify,
    readers.readers,
    readers.readings,
    studies.phantoms,
    bench.bench,
):
    app.command()(command)
app.add_typer(score.app, name="score")


def main() -> None:
    # Importing torch and timm makes millions of lasting objects, which the collector would search in vain.
    gc.set_threshold(100_000)
    try:
        with explaining_exhaustion():
            app()
    except (InputError, JobError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
