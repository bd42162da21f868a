"""The charts of the grading chapters."""

from collections.abc import Iterable, Mapping
from math import ceil
from textwrap import wrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter
from sklearn.metrics import roc_curve

from synovia.grading.intervals import grade_aucs, view_mean
from synovia.grading.metrics import GRADES, PROBABILITIES
from synovia.report.figures import INK, WIDTH
from synovia.report.grading.tables import FEWEST_TO_JUDGE
from synovia.report.style import BLUE, CYAN, GREY, MAGENTA, ORANGE, RED, TEAL, with_interval
from synovia.stats import Estimate

PALETTE = (BLUE, ORANGE, TEAL, MAGENTA, CYAN, RED, GREY)
MARKERS = "osD^vPX"
DASHES = ("solid", "dashed", "dashdot", "dotted")
MOST_BINS, VIEWS_IN_A_BIN = 6, 20
KEY = f"Bars are 95% intervals. A hollow mark rests on fewer than {FEWEST_TO_JUDGE} patients."

Points = Mapping[tuple[str, str, str], Estimate]  # by panel, row and series


def intervals(points: Points, colours: Mapping[str, str] | None = None) -> Figure:
    """Estimates as marks with bars: panels side by side, a line for each row, a mark for each series."""
    panels, rows, series = (list(dict.fromkeys(names)) for names in zip(*points, strict=True))
    tiers = ceil(len(panels) / 3)
    height = 0.6 + len(rows) * max(0.34, 0.12 + 0.12 * len(series))
    figure = Figure(figsize=(WIDTH, tiers * height + 0.3 * ceil((len(series) > 1) * len(series) / 4)))
    grid = figure.subplots(
        tiers, ceil(len(panels) / tiers), sharey=True, squeeze=False, gridspec_kw={"wspace": 0.08}
    ).ravel()
    styles = {name: _style(index, (colours or {}).get(name)) for index, name in enumerate(series)}
    for (panel, row, name), estimate in points.items():
        axes, style = grid[panels.index(panel)], styles[name]
        place = rows.index(row) + 0.7 * ((series.index(name) + 0.5) / len(series) - 0.5)
        axes.plot([estimate.low, estimate.high], [place] * 2, color=style["color"], linewidth=1.4)
        axes.plot(estimate.value, place, **style, fillstyle=_fill(estimate))
    for axes, panel in zip(grid, panels, strict=True):
        axes.set_title(panel, loc="left")
        axes.set(yticks=range(len(rows)), yticklabels=map(short, rows), ylim=(len(rows) - 0.5, -0.5))
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.ticklabel_format(axis="x", useOffset=False)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        axes.grid(axis="x")
        for shaded in range(1, len(rows), 2):
            axes.axhspan(shaded - 0.5, shaded + 0.5, color=GREY, alpha=0.1, linewidth=0)
    if len(series) > 1:
        marks = [Line2D([], [], **style) for style in styles.values()]
        figure.legend(marks, series, loc="outside upper left", ncols=min(len(series), 4))
    return figure


def roc_curves(sets: Mapping[str, pd.DataFrame]) -> Figure:
    """A panel for each set of cases, with each grade against the rest."""
    figure, panels = _squares(sets)
    for axes, cases in zip(panels, sets.values(), strict=True):
        for grade, area in zip(GRADES, grade_aucs(cases), strict=True):
            name, has = f"Grade {grade}: {with_interval(area)}", cases["grade"] == grade
            curve = np.empty((2, 0)) if np.isnan(area.value) else roc_curve(has, cases[f"p{grade}"])[:2]
            axes.plot(*curve, color=PALETTE[grade], linestyle=DASHES[grade], label=name)
        axes.set(xlabel="1 − specificity", ylabel="Sensitivity")
        axes.legend(title="AUC", loc="lower right", fontsize=8, alignment="left")
    return figure


def calibration(sets: Mapping[str, pd.DataFrame]) -> Figure:
    """A panel for each set of cases: how often the model is right, against how sure it is."""
    figure, panels = _squares(sets)
    for axes, cases in zip(panels, sets.values(), strict=True):
        points = calibration_points(cases)
        axes.plot(list(points), [right.value for right in points.values()], color=BLUE, alpha=0.4)
        for sure, right in points.items():
            axes.plot([sure] * 2, [right.low, right.high], color=BLUE, linewidth=1.4)
            axes.plot(sure, right.value, **_style(0), fillstyle=_fill(right))
        axes.set(xlabel="Confidence", ylabel="Share graded correctly")
    return figure


def calibration_points(cases: pd.DataFrame) -> dict[float, Estimate]:
    """Accuracy by mean confidence, in groups of about equal size. Equal confidences stay together."""
    confidence = cases[PROBABILITIES].max(axis=1)
    count = np.clip(len(cases) // VIEWS_IN_A_BIN, 1, MOST_BINS)
    bins = np.searchsorted(confidence.quantile(np.arange(1, count) / count), confidence)
    return {
        float(confidence[group.index].mean()): view_mean(group, group["predicted"] == group["grade"])
        for _, group in cases.groupby(bins)
    }


def shares(bars: Mapping[str, Estimate], counts: Iterable[int], name: str) -> Figure:
    """Upright bars for shares of the views, each with its interval and, below it, its count."""
    figure = Figure(figsize=(0.8 * WIDTH, 2.6))
    axes = figure.subplots()
    names = [f"{bar}\nn = {count:,}" for bar, count in zip(bars, counts, strict=True)]
    axes.bar(names, [share.value for share in bars.values()], color=BLUE, alpha=0.7)
    for place, share in enumerate(bars.values()):
        axes.plot([place] * 2, [share.low, share.high], color=INK, linewidth=1.4)
    axes.set(xlabel=name, ylabel="Share of views")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.tick_params(axis="x", length=0)
    axes.grid(axis="y")
    return figure


def bubbles(scores: Mapping[str, Mapping[str, float]], views: Mapping[str, int]) -> Figure:
    """Each group's macro F1 against its AUC, as a numbered disc whose area is its share of the views."""
    figure = Figure(figsize=(0.8 * WIDTH, max(3.2, 0.42 * len(scores))))
    axes, names = figure.subplots(), []
    for place, (name, score) in enumerate(scores.items(), start=1):
        point, area = (score["auc"], score["macro_f1"]), 1200 * views[name] / max(views.values())
        axes.scatter(*point, s=area, color=BLUE, alpha=0.35, linewidths=0)
        axes.annotate(str(place), point, ha="center", va="center")
        names.append(f"{place}  {short(name)} (n = {views[name]:,})")
    axes.set(xlabel="AUC", ylabel="Macro F1")
    axes.margins(0.2)
    axes.grid()
    blanks = [Line2D([], [], linestyle="none")] * len(names)
    figure.legend(blanks, names, loc="outside right center", handlelength=0)
    return figure


def short(name: str) -> str:
    """At most two short lines, since a user's text can be of any length."""
    lines = wrap(name, 24)
    return "\n".join(lines) if len(lines) <= 2 else f"{name[:23]}…\n…{name[-23:]}"


def _style(index: int, colour: str | None = None) -> dict:
    shade, marker = colour or PALETTE[index % len(PALETTE)], MARKERS[index % len(MARKERS)]
    return {"color": shade, "marker": marker, "markersize": 5.5, "linestyle": "none"}


def _fill(estimate: Estimate) -> str:
    return "full" if estimate.patients >= FEWEST_TO_JUDGE else "none"


def _squares(sets: Mapping[str, pd.DataFrame]) -> tuple[Figure, list[Axes]]:
    """A titled unit square with its diagonal for each set."""
    side = WIDTH / max(len(sets), 2)
    figure = Figure(figsize=(side * len(sets), side + 0.15))
    panels = list(figure.subplots(1, len(sets), squeeze=False)[0])
    for axes, (name, cases) in zip(panels, sets.items(), strict=True):
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, alpha=0.6)
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
        axes.set_title(f"{name} (n = {len(cases):,})", loc="left")
    return figure, panels
