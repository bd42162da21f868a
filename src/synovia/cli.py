"""The ``synovia`` command. Each command imports what it needs, so that ``--help`` answers at once."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from synovia.errors import InputError, JobError

if TYPE_CHECKING:
    from synovia.runs import Run
    from synovia.settings import Half

app = typer.Typer(
    help="Rerun two synovitis ultrasound papers on phantoms or on your own scans.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A folder that 'synovia run' wrote.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace results that exist already.")]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, such as grading.epochs=5."),
]


@app.command()
def run(
    study: Annotated[str, typer.Argument(metavar="STUDY", help="demo, paper or a YAML study file.")],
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


@app.command()
def segment(
    run: RunFolder,
    scans: Annotated[list[Path], typer.Argument(metavar="SCAN...", help="3D scans, or folders of frames.")],
    out: Annotated[Path, typer.Option(help="The folder for the masks and measurements.csv.")],
    network: Annotated[
        str | None, typer.Option(help="Which to use.", show_default="best on validation")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Outline the synovium in new scans."""
    trained = _open(run, "segmentation")

    from synovia.segmentation.new_scans import segment_scans

    table = segment_scans(trained, scans, out, network=network, overwrite=overwrite)
    print(f"Wrote {len(table)} mask(s) and measurements.csv to {out}")
    if unknown := table["volume_mm3"].isna().sum():
        print(f"{unknown} scan(s) lack a voxel spacing, so their volume_mm3 is empty.")


@app.command()
def grade(
    run: RunFolder,
    sheet: Annotated[Path, typer.Argument(metavar="SHEET", help="With a column grey, and perhaps doppler.")],
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    overwrite: Overwrite = False,
) -> None:
    """Grade new views from 0 to 3."""
    trained = _open(run, "grading")

    from synovia.grading.new_views import grade_sheet

    print(f"Wrote {len(grade_sheet(trained, sheet, out, overwrite=overwrite))} grade(s) to {out}")


@app.command()
def phantoms(
    out: Annotated[Path, typer.Option(help="A new or empty folder.")], changes: Changes = None
) -> None:
    """Write the demo's phantoms as ordinary files: an example of how to lay out your own data."""
    from synovia.phantom.cohort_files import write_example
    from synovia.study import load_study

    print(write_example(load_study("demo", changes or []), out))


def _open(path: Path, half: "Half") -> "Run":
    from synovia.runs import PHANTOMS, Run

    trained = Run(path)
    trained.require(half)
    if trained.source(half) == PHANTOMS:
        print("This model has only seen phantoms: do not rely on it for real scans.", file=sys.stderr)
    return trained


def main() -> None:
    try:
        app()
    except (InputError, JobError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
