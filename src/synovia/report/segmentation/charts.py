"""The charts that compare the segmentation networks."""

from collections.abc import Mapping
from math import ceil

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from synovia.report.figures import INK, WIDTH, Arrays, add_fold_key, draw_fold, draw_scan, pixel_aspect
from synovia.report.style import GREY, colour, label
from synovia.stats import Estimate

TALLEST_FRAME = 1.7  # inches


def dice_curves(history: pd.DataFrame, models: list[str]) -> Figure:
    """A small panel for each model, all on one scale."""
    rows = ceil(len(models) / 3)
    columns = ceil(len(models) / rows)
    figure = Figure(figsize=(WIDTH, 0.7 + 1.9 * rows))
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for index, (model, axes) in enumerate(zip(models, panels, strict=False)):
        for _, fold in history[history["model"] == model].groupby("fold"):
            draw_fold(axes, fold, "score", colour(model))
        for line in axes.lines:
            line.set(linewidth=1.1, markersize=4)
        axes.set_title(label(model), loc="left")
        axes.set_ylabel("" if index % columns else "Dice")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        axes.grid(axis="y")
        if index + columns >= len(models):
            axes.set_xlabel("Epoch")
            axes.tick_params(labelbottom=True)
    for spare in panels[len(models) :]:
        spare.remove()
    add_fold_key(figure)
    return figure


def outline_grid(outlines: Mapping[str, Mapping[str, Arrays]]) -> Figure:
    """A row of titled frames for each model."""
    first = next(iter(outlines.values())).values()
    tallest = max(pixel_aspect(frame) * frame["image"].shape[0] / frame["image"].shape[1] for frame in first)
    height = min(tallest * WIDTH / 3, TALLEST_FRAME)
    width = max(height / tallest, 2.1)  # room for a title
    figure = Figure(figsize=(min(0.5 + width * len(first), WIDTH), len(outlines) * max(height + 0.3, 1.2)))
    grid = figure.subplots(len(outlines), len(first), squeeze=False)
    for row, (model, frames) in zip(grid, outlines.items(), strict=True):
        for axes, (title, frame) in zip(row, frames.items(), strict=True):
            draw_scan(axes, frame)
            axes.set_title(title, size=8.5)
            axes.set(xticks=[], yticks=[], frame_on=False)
        row[0].set_ylabel(label(model).replace(" (", "\n("), weight="bold")
    return figure


def difference_intervals(panels: Mapping[str, Mapping[str, Estimate]], chosen: str) -> Figure:
    """Titled panels with a row for each other model: by how much ``chosen`` leads it."""
    others = list(next(iter(panels.values())))
    figure = Figure(figsize=(WIDTH, 1.1 + 0.35 * len(others)))
    grid = figure.subplots(1, len(panels), sharex=True, sharey=True)
    for axes, (title, leads) in zip(grid, panels.items(), strict=True):
        axes.axvline(0, color=GREY, linewidth=1)
        for row, (model, lead) in enumerate(leads.items()):
            axes.plot([lead.low, lead.high], [row, row], color=colour(model), linewidth=2)
            axes.plot(lead.value, row, "D", color=colour(model), markersize=6)
        axes.set_title(title, loc="left")
        axes.set_yticks(range(len(others)), [label(model) for model in others])
        axes.set_ylim(len(others) - 0.5, -0.5)
        axes.xaxis.set_major_locator(MaxNLocator(5))
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
    figure.supxlabel(f"Dice of {label(chosen)} minus that of the other network", size="medium")
    return figure


def bland_altman(cases: pd.DataFrame, bias: float, limits: tuple[float, float], model: str) -> Figure:
    """The error of each predicted volume, against the mean of it and its reference."""
    figure = Figure(figsize=(WIDTH, 3.3))
    axes = figure.subplots()
    predicted, reference = cases["predicted_mm3"], cases["reference_mm3"]
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.scatter((predicted + reference) / 2, predicted - reference, s=26, color=colour(model), linewidths=0)
    axes.axhline(bias, color=INK, linewidth=1.2, label="Bias")
    for limit, name in zip(limits, ["Limits of agreement", None], strict=True):
        if pd.notna(limit):
            axes.axhline(limit, color=INK, linewidth=1.2, linestyle="dashed", label=name)
    axes.set(xlabel="Mean of the two volumes, mm³", ylabel="Predicted minus reference, mm³")
    figure.legend(loc="outside upper left", ncols=2)
    return figure
