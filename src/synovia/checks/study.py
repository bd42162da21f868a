"""``synovia check``: everything that a run does before it trains, and what the training would cost."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import torch

from synovia.checks.contact_sheets import write_contact_sheets
from synovia.checks.estimate import GIGABYTE, estimate_half, free_bytes
from synovia.checks.listing import raise_together
from synovia.data.cohorts import readable_cases
from synovia.devices import describe_hardware
from synovia.errors import InputError
from synovia.grading.model import assemble_grader, build_backbone
from synovia.preparing import describe_cohort, read_cohorts
from synovia.progress import console
from synovia.runs import Layout
from synovia.segmentation.model import build_study_network
from synovia.settings import HALVES, Grading, Half, Study

DEFAULT_FOLDER = Path("runs", "contact-sheets")  # beside the runs, since a run wants a folder of its own


def check_study(study: Study, out: Path | None = None) -> None:
    """Print what the data holds, its warnings and the estimate, or raise every problem at once.

    Only contact sheets are left behind, in ``out`` or else in ``DEFAULT_FOLDER``.
    """
    folder = out or DEFAULT_FOLDER
    errors: list[InputError] = []
    cohorts: dict[Half, pd.DataFrame] = {}
    with tempfile.TemporaryDirectory(prefix="synovia-") as scratch:
        for half in study.halves:
            console.print(f"Checking the {half} data")
            for name in study.models(half):
                with _noted(errors):
                    _check_model(study, half, name)
            # Half by half, so that one half's problems do not hide the other's warnings.
            alone = study.model_copy(update={other: None for other in HALVES if other != half})
            layout = Layout(scratch)
            with _noted(errors):
                alone, read = read_cohorts(alone, layout)
                study = study.model_copy(update={half: alone.half(half)})
                cohorts[half], facts = read[half]
                describe_cohort(half, cohorts[half], facts)
            with _noted(errors):
                shown = cohorts[half] if half in cohorts else readable_cases(layout, half)
                if pages := write_contact_sheets(half, shown, layout, folder):
                    console.print(f"  {len(pages)} contact sheet(s) to look through, from {pages[0]}")
    raise_together(errors)
    console.print("No problems found.")
    _print_estimate(study, cohorts)


@contextmanager
def _noted(errors: list[InputError]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        errors.append(error)


def _check_model(study: Study, half: Half, name: str) -> None:
    """Build a model without its weights, which are neither made nor downloaded."""
    settings = study.half(half)
    if isinstance(settings, Grading) and isinstance(settings.weights, Path):
        build_backbone(name, settings.weights, settings.size)
    with torch.device("meta"):
        if isinstance(settings, Grading):
            assemble_grader(name, settings, "random", fused=False)
        else:
            build_study_network(name, settings)


def _print_estimate(study: Study, cohorts: dict[Half, pd.DataFrame]) -> None:
    hardware = describe_hardware()
    machine = hardware["gpu"] or f"CPU, on {hardware['cores']} core(s)"
    console.print(f"A rough estimate for this machine's {machine}, without the analyses and the book:")
    for half, cases in cohorts.items():
        estimate, free = estimate_half(study, half, cases), free_bytes()
        jobs = sum(job[0] == half for job in study.jobs())
        early = " (less if they stop early)" if study.half(half).patience else ""
        console.print(
            f"  {half}: {jobs} training(s) in about {_duration(estimate.seconds)}{early}, "
            f"with about {estimate.peak_bytes / GIGABYTE:.1f} GB of memory at the peak"
        )
        if estimate.peak_bytes > free:
            console.print(
                f"Warning: {estimate.largest_model} will probably run out of memory, as only "
                f"{free / GIGABYTE:.1f} GB is free. Lower {half}.size or {half}.batch_size, "
                "or use a larger machine."
            )


def _duration(seconds: float) -> str:
    """In the largest unit of which there are at least two, and to two digits."""
    units = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}
    unit = next((unit for unit, length in units.items() if seconds >= 2 * length), "seconds")
    return f"{max(2, float(f'{seconds / units[unit]:.2g}')):,g} {unit}"
