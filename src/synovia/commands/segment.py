"""``synovia segment``."""

import gc
import sys
from math import isfinite
from pathlib import Path
from typing import Annotated

import typer

from synovia.commands.options import Overwrite, RunFolder, open_trained
from synovia.commands.spacing import SpacingText, parse_spacing
from synovia.errors import InputError, raise_problems


def segment(
    run: RunFolder,
    scans: Annotated[
        list[Path],
        typer.Argument(metavar="SCAN...", help="3D scans, folders of frames, or folders of scans."),
    ],
    out: Annotated[Path, typer.Option(help="The folder for the masks, pictures and measurements.csv.")],
    network: Annotated[
        str | None, typer.Option(help="Which of the run's models to use.", show_default="best on validation")
    ] = None,
    spacing: SpacingText = "",
    doppler: Annotated[
        Path | None,
        typer.Option(help="A power Doppler or photoacoustic volume, or a folder of them named as the scans."),
    ] = None,
    doppler_threshold: Annotated[
        float | None,
        typer.Option(help="Signal above this counts.", show_default="0, or a colour strength of 40"),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Outline the synovium in new scans, and measure it."""
    spacing_mm = parse_spacing(spacing)
    if doppler_threshold is not None and not isfinite(doppler_threshold):
        raise InputError(f"--doppler-threshold is {doppler_threshold}, but must be a number.")
    trained = open_trained(run, "segmentation")

    gc.disable()  # the collector would search the millions of lasting objects that torch's import makes
    from synovia.segmentation.new_scans import ScanBatch

    gc.freeze()
    gc.enable()
    batch = ScanBatch(
        trained, out, network=network, spacing_mm=spacing_mm, threshold=doppler_threshold, overwrite=overwrite
    )
    done = 0
    for row in batch.segment(scans, doppler):
        done += 1
        volume = f"{row['volume_mm3']:.1f} mm³" if isfinite(row["volume_mm3"]) else f"{row['voxels']} voxels"
        print(f"{row['scan']}: {volume}. {row['notes']}".strip(), file=sys.stderr)
    if done:
        print(f"Wrote {done} mask(s), their pictures and measurements.csv to {out}")
    raise_problems(batch.problems)
