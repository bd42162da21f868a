"""The results file, and the ratios that follow from one run's measurements. Nothing here needs torch.

A file holds ``{"runs": [...]}``, all from one machine. ``docs/benchmarks.md`` lists a run's keys.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from synovia.errors import InputError
from synovia.outputs import atomic
from synovia.project import PROJECT

Row = dict[str, Any]
Results = dict[str, Any]

PEERS = {
    "monai_swin_unetr": "MONAI's Swin UNETR",
    "monai_daf3d": "MONAI's DAF3D",
    "monai_swindaf3d": "SwinDAF3D from MONAI's parts",
}
FULL = "float32"
RECORDED = PROJECT / "data" / "benchmarks"
MACHINES = {"cpu": "CPU", "gpu": "GPU"}


class Pair(NamedTuple):
    """How many times quicker or smaller ``network`` should be than ``peer``, where there is a goal."""

    network: str
    peer: str
    measures: tuple[str, ...]
    on_cpu: float | None = None
    under_autocast: float | None = None
    autocast_against_full: float | None = None


TIMES = ("inference", "training")
PAIRS = (
    Pair("swindaf3d", "monai_swin_unetr", TIMES, 2, 2, 5),
    Pair("swindaf3d", "monai_swin_unetr", ("memory",), 2, 2),
    Pair("swin_unetr", "monai_swin_unetr", TIMES, 1.5, 2),
    Pair("daf3d", "monai_daf3d", TIMES, 1.5, 2),
    Pair("swindaf3d", "monai_swindaf3d", TIMES),
    Pair("swindaf3d_fast", "swindaf3d", TIMES, 3, 3),
    Pair("swindaf3d_fast", "swindaf3d", ("macs",), 4, 4),
)
# For each measure: the part that gives it, and the key of its values in a row.
SOURCES = {
    "inference": ("inference", "seconds"),
    "training": ("training", "seconds"),
    "memory": ("training", "memory_mb"),
    "macs": ("inference", "giga_macs"),
}


def ratios(results: Results) -> list[Row]:
    """The peer's cost over ours for each pair that was measured: of medians, and at the extremes."""
    found = []
    for pair in PAIRS:
        for measure in pair.measures:
            part, key = SOURCES[measure]
            for ours, theirs, goal in _matched(results.get(part, []), pair, results["device"]):
                own, other = (row[key] if key == "seconds" else [row[key]] for row in (ours, theirs))
                found.append(
                    {name: ours[name] for name in ("network", "size", "precision")}
                    | {"measure": measure, "peer": pair.peer, "peer_precision": theirs["precision"]}
                    | {"ratio": median(other) / median(own), "goal": goal}
                    | {"low": min(other) / max(own), "high": max(other) / min(own)}
                )
    return found


def _matched(rows: list[Row], pair: Pair, device: str) -> Iterator[tuple[Row, Row, float | None]]:
    """Rows of one size and precision; and ours under autocast against float32, where that has a goal."""
    timed = [row for row in rows if row["fits"]]
    for ours in (row for row in timed if row["network"] == pair.network):
        for theirs in (row for row in timed if (row["network"], row["size"]) == (pair.peer, ours["size"])):
            if ours["precision"] == theirs["precision"] == FULL:
                yield ours, theirs, pair.on_cpu if device == "cpu" else None
            elif ours["precision"] == theirs["precision"]:
                yield ours, theirs, pair.under_autocast
            elif theirs["precision"] == FULL and pair.autocast_against_full:
                yield ours, theirs, pair.autocast_against_full


def read_runs(path: Path) -> list[Results]:
    """The runs in a results file, oldest first; none if there is no file."""
    if not path.exists():
        return []
    try:
        runs = json.loads(path.read_bytes())["runs"]
        if not all({"command", "hardware"} <= set(run) for run in runs):
            raise ValueError
    except (OSError, ValueError, LookupError, TypeError):
        raise InputError(f"{path} is not a file of benchmark results. Choose another --out.") from None
    return runs


def recorded_runs(machine: str) -> list[Results]:
    """The project's own results for one of ``MACHINES``, which the docs and the book show."""
    return read_runs(RECORDED / f"{machine}.json")


def add_run(results: Results, path: Path) -> None:
    """Add a run to a file, in place of any earlier run of the same command."""
    runs = read_runs(path)
    if any(run["hardware"] != results["hardware"] for run in runs):
        raise InputError(f"{path} holds results from other hardware. Choose another --out, or delete it.")
    runs = [*(run for run in runs if run["command"] != results["command"]), results]
    with atomic(path) as partial:
        partial.write_text(json.dumps({"runs": runs}, indent=1) + "\n")


def sides(size: Sequence[int]) -> str:
    return "×".join(map(str, size))
