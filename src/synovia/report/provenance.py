"""The settings, hardware and software behind a half's results."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from synovia.report.style import counted
from synovia.runs import Run
from synovia.settings import Half
from synovia.study import load_study

# These hold a path or the sheet's own headings, or stand in every caption already.
UNLISTED = {"sheet", "columns", "dataset"}


def settings_table(run: Run, half: Half) -> pd.DataFrame:
    """The settings under their names in a study file, in two columns of pairs. No path is shown."""
    settings: dict[str, Any] = {"seed": run.study.seed}
    settings |= run.study.half(half).model_dump(exclude=UNLISTED, exclude_none=True)
    slices = settings.pop("slices", {})
    if run.table(half, "densifying") is not None:
        settings |= {f"slices.{name}": value for name, value in slices.items()}
    for name in ("spacing_mm", "voxel_mm"):
        if not any(settings.get(name, [])):
            settings.pop(name, None)
    if run.record[half]["split_from_sheet"]:
        settings = {name: value for name, value in settings.items() if not name.endswith("_share")}
        settings["split"] = "from the sheet"
    elif "external" not in set(run.cases(half)["split"]):
        settings.pop("external_share", None)
    cells = [cell for name, value in settings.items() for cell in (name, written(value))]
    cells += [""] * (-len(cells) % 4)
    rows = [cells[start : start + 4] for start in range(0, len(cells), 4)]
    return pd.DataFrame(rows, columns=["Setting", "Value"] * 2)


def departures(run: Run, half: Half, recipe: str) -> dict[str, str]:
    """The settings of a half that differ from a recipe's, with this run's values."""
    ours, theirs = (
        study.half(half).model_dump(exclude=UNLISTED) for study in (run.study, load_study(recipe))
    )
    if run.table(half, "densifying") is None:
        ours.pop("slices", None)
    return {name: written(value) for name, value in ours.items() if value != theirs[name]}


def machine(run: Run, half: Half) -> str:
    """How long training took, on what, and with which packages."""
    environments, seconds = run.environments(half), run.history(half)["seconds"].sum()
    duration = f"{seconds / 60:,.0f} minutes" if seconds >= 120 else counted(round(seconds), "second")
    machines = dict.fromkeys(_hardware(**each["hardware"]) for each in environments)
    versions = dict.fromkeys(" ".join(pair) for each in environments for pair in each["versions"].items())
    return (
        f"The training epochs took {duration} in all, on {', and on '.join(machines)}. "
        f"Software: {', '.join(versions)}."
    )


def _hardware(cpu: str, cores: int, gpu: str | None) -> str:
    return f"{cpu} ({counted(cores, 'core')}) with {f'the GPU {gpu}' if gpu else 'no GPU'}"


def written(value: object) -> str:
    if isinstance(value, Path):
        return "from a local file"
    if isinstance(value, list | tuple):
        return ", ".join(map(written, value)) or "none"
    if isinstance(value, dict):
        return "; ".join(f"{name} {written(item)}" for name, item in value.items())
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    return f"{value:g}" if isinstance(value, float) else str(value)
