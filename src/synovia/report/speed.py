"""The chapter on speed. Its figures are the project's recorded benchmarks, whichever run the book shows."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from synovia.report import page
from synovia.report.benchmarks.results import MACHINES, Results, Row, recorded_runs, sides
from synovia.report.benchmarks.tables import MEASURES, latest, machine, name, provenance, study_hours, tables
from synovia.report.figures import INK, WIDTH
from synovia.report.style import colour

CREDIT = "From Synovia's own benchmark, on noise and phantoms, and not from this study."


def finding() -> list[str]:
    """The chapter's answer: its lead, then the other sentences."""
    cpu, gpu = (recorded_runs(kind) for kind in MACHINES)
    headlines = [_headline(runs) for runs in (cpu, gpu)]
    lead, *others = [text for text in headlines if text] or ["SwinDAF3D has not been timed beside MONAI."]
    waits = {row["wait"]: row["seconds"] for row in latest(cpu, "waits")}
    if "segment" in waits:
        others.append(
            f"With no GPU, {name('swindaf3d_fast')} outlines a scan of the paper's size in "
            f"{waits['segment']:.0f} seconds, from the command to the saved mask."
        )
    if hours := study_hours(gpu):
        others.append(f"By projection, the paper's segmentation study takes {hours:.1f} hours on that GPU.")
    goals = [row["ratio"] >= row["goal"] for row in latest([*cpu, *gpu], "ratios") if row["goal"]]
    if goals:
        others.append(f"Of the ratios for which we set a goal, {sum(goals)} of {len(goals)} reach it.")
    return [lead, *others, "" if gpu else "Speed on a GPU is not measured."]


def show_machine(kind: str) -> None:
    """Everything that is recorded for one of ``MACHINES``."""
    if not (runs := recorded_runs(kind)):
        page.say(f"Speed on a {MACHINES[kind]} is not measured. The command 'synovia bench' measures yours.")
        return
    page.say(provenance(runs))
    if rows := [row for row in latest(runs, "ratios") if row["goal"]]:
        page.figure(
            ratio_chart(rows),
            f"How many times quicker or smaller ours is, on one {machine(runs)}. The dotted line is level "
            f"with the peer, and a tick marks our goal. {CREDIT} "
            "It answers to Table 4 of the segmentation paper.",
        )
    for title, note, table in tables(runs):
        page.heading(title)
        page.table(table, f"{title}, on one {machine(runs)}. {note} {CREDIT}")


def ratio_chart(rows: Sequence[Row]) -> Figure:
    """A bar for each ratio, with a tick at its goal."""
    figure = Figure(figsize=(WIDTH, 0.7 + 0.42 * len(rows)))
    axes, places = figure.subplots(), range(len(rows))
    axes.barh(places, [row["ratio"] for row in rows], 0.6, color=[colour(row["network"]) for row in rows])
    axes.axvline(1, color=INK, linewidth=0.8, linestyle="dotted")
    axes.scatter([row["goal"] for row in rows], places, marker="|", s=330, color=INK, zorder=3)
    labels = [
        f"{name(row['network'])} against {name(row['peer'])}\n"
        f"{MEASURES[row['measure']]}, {sides(row['size'])}, peer in {row['peer_precision']}"
        for row in rows
    ]
    axes.set_yticks(places, labels, fontsize=8.5)
    axes.set(xlabel="The peer's cost over ours", ylim=(len(rows) - 0.5, -0.5), axisbelow=True)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    return figure


def _headline(runs: Sequence[Results]) -> str:
    """SwinDAF3D against MONAI's Swin UNETR, at the first size and the equal precision that have a goal."""
    rows = [
        row
        for row in latest(runs, "ratios")
        if (row["network"], row["peer"]) == ("swindaf3d", "monai_swin_unetr")
        and row["goal"]
        and row["precision"] == row["peer_precision"]
    ]
    phrases = {"inference": "predicts at {} the speed", "training": "trains at {} the speed"}
    claims = [
        phrases[row["measure"]].format(f"{row['ratio']:.1f} times")
        for row in rows
        if row["measure"] in phrases and row["size"] == rows[0]["size"]
    ]
    if not claims:
        return ""
    return (
        f"On one {machine(runs)}, with volumes of {sides(rows[0]['size'])}, "
        f"our SwinDAF3D {' and '.join(claims)} of {name('monai_swin_unetr')}."
    )
