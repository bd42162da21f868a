"""The benchmark's tables, as text. The terminal, the docs and the book all show these."""

from collections.abc import Callable, Iterator, Sequence
from statistics import median
from typing import NamedTuple

import pandas as pd

from synovia.report.benchmarks.results import PEERS, Results, Row, sides
from synovia.report.quoted import read_quoted
from synovia.report.style import label

MEASURES = {
    "inference": "Inference",
    "training": "Training step",
    "memory": "Training memory",
    "macs": "MACs",
}
WAITS = {
    "prepare": "Preparing",
    "train": "Training",
    "segmentation_epoch": "of which the segmentation epoch",
    "grading_epoch": "of which the grading epoch",
    "score": "Scoring",
    "segment": "synovia segment",
    "grade": "synovia grade",
    "book": "Building the book",
}
TOLERANCE, EPOCH_ALLOWANCE = 1e-4, 0.15
# What makes two rows the same measurement, of which a later run's replaces an earlier one's.
IDENTITY = ("network", "size", "precision", "measure", "peer", "peer_precision", "loop", "wait")


class Table(NamedTuple):
    title: str
    note: str
    rows: pd.DataFrame


def name(network: str) -> str:
    return PEERS.get(network) or label(network)


def latest(runs: Sequence[Results], part: str) -> list[Row]:
    """A part's rows from all runs, each with the machine's ``peak_gflops``."""
    rows = (row | {"peak_gflops": _peaks(runs)} for run in runs for row in run.get(part, []))
    return list({str([row.get(key) for key in IDENTITY]): row for row in rows}.values())


def machine(runs: Sequence[Results]) -> str:
    hardware = runs[-1]["hardware"]
    return hardware["gpu"] or f"{hardware['cores']}-core CPU ({hardware['cpu']})"


def provenance(runs: Sequence[Results]) -> str:
    """The hardware, its peak, the versions and any part that failed."""
    last = runs[-1]
    peaks = " and ".join(f"{rate:,.0f} GFLOP/s in {dtype}" for dtype, rate in _peaks(runs).items())
    versions = ", ".join(f"{package} {version}" for package, version in last["versions"].items())
    failed = [f" The part '{part}' did not finish." for run in runs for part in run["failures"]]
    return f"Measured on one {machine(runs)}, which peaked at {peaks}; with {versions}.{''.join(failed)}"


def study_hours(runs: Sequence[Results]) -> float | None:
    """The projected hours for the paper's trainings, if each of its networks has a full epoch timed."""
    hours = {row["network"]: _projected_hours(row) for row in latest(runs, "epoch") if row["epochs_in_study"]}
    networks = read_quoted("segmentation_costs")["model"]
    return sum(hours[network] for network in networks) if networks.isin(hours).all() else None


def tables(runs: Sequence[Results]) -> Iterator[Table]:
    """A table for each part that some run has measured."""
    spread = "Seconds are the median, with the least and the most."
    nominal = "The share of the peak counts nominal multiply-accumulates (MACs), so a shortcut can pass 100%."
    hours = study_hours(runs)
    described: dict[str, tuple[str, str, Callable[[Row], dict[str, str]]]] = {
        "ratios": (
            "Against the peers",
            "The peer's cost over ours, from one run: above 1, ours is quicker or smaller. "
            "In brackets, the ratios of the extreme timings.",
            _ratio,
        ),
        "outputs": (
            "The same outputs",
            f"The largest difference between float32 logits, with the same weights. Goal: {TOLERANCE:g}.",
            _output,
        ),
        "inference": ("Predicting one volume", f"{spread} {nominal}", lambda row: _network(row, passes=1)),
        "training": (
            "One training step",
            f"Forward, loss, backward and Adam, for one volume. {spread} A step counts as three "
            "predictions' MACs. Goal on a GPU: SwinDAF3D within 12 GB at 64×256×256.",
            lambda row: _network(row, passes=3),
        ),
        "epoch": (
            "A whole epoch",
            "Loading, augmentation, training and validation, against the same steps and predictions alone. "
            f"Goal: at most {EPOCH_ALLOWANCE:.0%} more."
            + (
                f" Projection, not a measurement: {hours:.1f} hours for the paper's six networks."
                if hours
                else ""
            ),
            _epoch,
        ),
        "grader": (
            "An epoch of the grader",
            f"Both loops load the same views, but only ours skips a missing Doppler picture. {spread}",
            _grader,
        ),
        "waits": (
            "What a user waits for",
            "Each timed once, on phantoms. The two commands' times include starting Python and torch. "
            "Goal: segment in under 15 s on 2 cores.",
            _wait,
        ),
    }
    for part, (title, note, cells) in described.items():
        if rows := latest(runs, part):
            yield Table(title, note, pd.DataFrame(map(cells, rows)).fillna(""))


def _ratio(row: Row) -> dict[str, str]:
    extremes = f" ({row['low']:.1f}–{row['high']:.1f})" if row["low"] != row["high"] else ""
    goal = row["goal"] and f"{row['goal']:g}×, {_verdict(row['ratio'] >= row['goal'])}"
    return {
        "Network": name(row["network"]),
        "Against": name(row["peer"]),
        "Measure": MEASURES[row["measure"]],
        "Size": sides(row["size"]),
        "Precision": " against ".join(dict.fromkeys([row["precision"], row["peer_precision"]])),
        "Ratio": f"{row['ratio']:.2f}×{extremes}",
        "Goal": goal or "",
    }


def _output(row: Row) -> dict[str, str]:
    return {
        "Network": name(row["network"]),
        "Against": name(row["peer"]),
        "Size": sides(row["size"]),
        "Largest logit": f"{row['largest_logit']:.1f}",
        "Difference": f"{row['difference']:.1e}",
        "Goal": _verdict(row["difference"] <= TOLERANCE),
    }


def _network(row: Row, passes: int) -> dict[str, str]:
    if not row["fits"]:
        return _subject(row) | {"Seconds": "does not fit in memory"}
    cells = _subject(row) | {"Seconds": _seconds(row["seconds"]), "Peak GB": f"{row['memory_mb'] / 1024:.2f}"}
    if row["network"] in PEERS:
        return cells | {"Network": f"{cells['Network']}, {row['layout']}"}
    share = 2 * passes * row["giga_macs"] / median(row["seconds"]) / row["peak_gflops"][row["precision"]]
    return cells | {"Nominal GMACs": f"{passes * row['giga_macs']:,.0f}", "Share of peak": f"{share:.0%}"}


def _epoch(row: Row) -> dict[str, str]:
    extra = median(row["seconds"]) / median(row["bare_seconds"]) - 1
    cells = _subject(row) | {
        "Volumes": " + ".join(map(str, row["volumes"])),
        "Seconds": _seconds(row["seconds"]),
        "Bare steps": _seconds(row["bare_seconds"]),
        "Extra": f"{extra:+z.0%}, {_verdict(extra <= EPOCH_ALLOWANCE)}",
    }
    return cells | ({"Projected hours": f"{_projected_hours(row):.2f}"} if row["epochs_in_study"] else {})


def _grader(row: Row) -> dict[str, str]:
    loop = {"synovia": "Synovia", "timm": "Plain timm"}[row["loop"]]
    views = " + ".join(map(str, row["views"]))
    return {"Loop": loop} | _subject(row) | {"Views": views, "Seconds": _seconds(row["seconds"])}


def _wait(row: Row) -> dict[str, str]:
    return {"Step": WAITS[row["wait"]], "Work": row["work"], "Seconds": f"{row['seconds']:.1f}"}


def _subject(row: Row) -> dict[str, str]:
    return {"Network": name(row["network"]), "Size": sides(row["size"]), "Precision": row["precision"]}


def _projected_hours(row: Row) -> float:
    return median(row["seconds"]) * row["epochs_in_study"] / 3600


def _seconds(timings: list[float]) -> str:
    middle = median(timings)
    digits = 1 if middle >= 10 else 2 if middle >= 0.1 else 4
    extremes = f" ({min(timings):.{digits}f}–{max(timings):.{digits}f})" if len(timings) > 1 else ""
    return f"{middle:.{digits}f}{extremes}"


def _verdict(met: bool) -> str:
    return "met" if met else "missed"


def _peaks(runs: Sequence[Results]) -> dict[str, float]:
    """The best rate of any run on the machine, since a busy moment can only lower a reading."""
    return {dtype: max(run["peak_gflops"][dtype] for run in runs) for dtype in runs[-1]["peak_gflops"]}
