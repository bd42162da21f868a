"""``synovia score masks`` and ``synovia score grades``."""

import sys
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from synovia.commands.spacing import SpacingText, parse_spacing
from synovia.errors import InputError, raise_problems

if TYPE_CHECKING:
    from synovia.scoring.results import Scores

app = typer.Typer(help="Score any tool's masks or grades, as the book does.", no_args_is_help=True)

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


@app.command()
def masks(
    reference: Annotated[Path, typer.Argument(metavar="REFERENCE", help="A mask, or a folder of masks.")],
    prediction: Annotated[
        Path, typer.Argument(metavar="PREDICTION", help="A mask, or a folder of masks with the same names.")
    ],
    image: Annotated[
        Path | None, typer.Option(help="The scan, or a folder of scans, on whose grid to compare them.")
    ] = None,
    segment: Annotated[
        str | None, typer.Option(metavar="NAME", help="The segment to take from 3D Slicer files.")
    ] = None,
    mask_values: Annotated[
        str | None, typer.Option(metavar="1,2", help="The labels to take from masks that hold several.")
    ] = None,
    prediction_values: Annotated[
        str | None,
        typer.Option(metavar="1,2", help="The predictions' labels, if they are numbered otherwise."),
    ] = None,
    spacing: SpacingText = "",
    tolerance_mm: Annotated[float, typer.Option(help="How near counts for surface_dice_mm.")] = 0.5,
    patients: Annotated[
        Path | None, typer.Option(metavar="SHEET", help="Whose each case is: columns patient and mask.")
    ] = None,
    cases: Annotated[
        bool, typer.Option("--cases", help="Take numbered pictures as cases, not as the frames of a sweep.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Compare predicted masks with references, in physical space."""
    from synovia.scoring.masks import score_masks
    from synovia.scoring.pairs import MaskChoices

    if not 0 <= tolerance_mm < inf:
        raise InputError(f"--tolerance-mm is {tolerance_mm}, but must be a distance of 0 mm or more.")
    labels = (
        _parse_labels("--mask-values", mask_values),
        _parse_labels("--prediction-values", prediction_values),
    )
    choices = MaskChoices(segment, *labels, parse_spacing(spacing))
    scores = score_masks(
        reference,
        prediction,
        choices,
        tolerance_mm=tolerance_mm,
        image=image,
        patients=patients,
        as_cases=cases,
    )
    _show(scores, as_json)


@app.command()
def grades(
    sheet: Annotated[
        Path, typer.Argument(metavar="SHEET", help="Columns patient, grade, predicted, and perhaps p0 to p3.")
    ],
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=HEADING", help="A heading of your own, such as 'patient=Study ID'."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Compare predicted grades with references, with intervals by patient."""
    from synovia.scoring.grades import score_grades

    columns = {}
    for text in column or []:
        name, _, heading = map(str.strip, text.partition("="))
        if not heading:
            raise InputError(f"--column is '{text}', but must be NAME=HEADING, such as 'patient=Study ID'.")
        columns[name.lower()] = heading
    _show(score_grades(sheet, columns), as_json)


def _parse_labels(option: str, text: str | None) -> list[int] | None:
    if text is None:
        return None
    labels = [label.strip() for label in text.strip("[]").split(",")]
    if not all(label.isdecimal() and int(label) for label in labels):
        raise InputError(f"{option} is '{text}', but must be whole numbers above 0, such as 1,2.")
    return list(map(int, labels))


def _show(scores: "Scores", as_json: bool) -> None:
    print(scores.as_json() if as_json else scores.as_text(), flush=True)
    for note in scores.notes:
        print(note, file=sys.stderr)
    raise_problems(scores.problems)
