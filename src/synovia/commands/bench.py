"""``synovia bench``."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from synovia.errors import JobError


def bench(
    parts: Annotated[
        str,
        typer.Option(
            help="Any of outputs, inference, training, epoch, grader and waits, with commas; or all.",
            show_default="the first four; on a GPU, five",
        ),
    ] = "",
    networks: Annotated[
        str,
        typer.Option(
            help="Ours, and monai_swin_unetr, monai_daf3d or monai_swindaf3d, with commas.",
            show_default="those that have a goal",
        ),
    ] = "",
    sizes: Annotated[
        str,
        typer.Option(
            help="Any of small, medium, odd, paper, or sizes such as 16x48x48, with commas.",
            show_default="medium; on a GPU, paper",
        ),
    ] = "",
    repeats: Annotated[
        int | None, typer.Option(min=1, help="Timings after the warm-up.", show_default="2; on a GPU, 5")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A JSON file to which the results are added.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Time our networks beside MONAI's and timm's, on this machine."""
    with redirect_stdout(sys.stderr):  # Whatever a library prints must stay out of the JSON.
        from synovia.bench.plan import make_plan
        from synovia.bench.running import run_benchmark

        results = run_benchmark(make_plan(parts, networks, sizes, repeats), out)

    if as_json:
        print(json.dumps(results, indent=2))
    else:
        from synovia.bench.showing import print_tables

        print_tables(results)
    if results["failures"]:
        raise JobError(
            "\n".join(f"The part '{part}' failed: {why}" for part, why in results["failures"].items())
        )
