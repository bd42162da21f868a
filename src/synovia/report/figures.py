"""The book's charts and pictures of scans."""

from collections.abc import Mapping
from math import ceil

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from synovia.report.style import CYAN, GREY, colour, label
from synovia.stats import Estimate

INK = "#222832"  # the page swaps this colour for its own text colour
REFERENCE = "#ffee55"
WIDTH = 8.0  # inches: the width of a page

Arrays = Mapping[str, np.ndarray]

matplotlib.rcParams.update(
    {
        **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
        **dict.fromkeys(["figure.facecolor", "axes.facecolor"], "none"),
        **dict.fromkeys(["axes.spines.top", "axes.spines.right", "legend.frameon"], False),
        "axes.edgecolor": GREY,
        "axes.titlesize": 10,
        "grid.color": GREY,
        "grid.alpha": 0.25,
        "font.size": 9.5,
        "figure.constrained_layout.use": True,
        "savefig.dpi": 170,
        "pdf.fonttype": 42,  # TrueType: journals refuse the default, Type 3
        "svg.hashsalt": "synovia",
        "text.parse_math": False,  # a $ in a user's text is a dollar sign
    }
)


def scores_by_model(estimates: Mapping[str, Estimate], cases: pd.DataFrame, column: str, name: str) -> Figure:
    """A row per model: a dot for each case's score (0 to 1), above the estimate with its interval."""
    figure = Figure(figsize=(WIDTH, 0.7 + 0.7 * len(estimates)))
    axes = figure.subplots()
    for row, (model, estimate) in enumerate(estimates.items()):
        scores = cases.loc[cases["model"] == model, column]
        heights = row - 0.1 + np.random.default_rng(0).uniform(-0.15, 0.15, len(scores))
        axes.scatter(scores, heights, s=24, color=colour(model), alpha=0.85, linewidths=0)
        axes.plot([estimate.low, estimate.high], [row + 0.22] * 2, color=INK, linewidth=1.5)
        axes.plot(estimate.value, row + 0.22, "D", color=INK, markersize=5)
    axes.set_yticks(range(len(estimates)), [label(model) for model in estimates])
    axes.set(xlabel=name, xlim=np.clip(axes.get_xlim(), -0.01, 1.01), ylim=(len(estimates) - 0.5, -0.5))
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    return figure


def learning_curves(history: pd.DataFrame, score: str) -> Figure:
    """A row per model, with its loss and its score by epoch; each fold is a pair of lines."""
    models = history["model"].unique()
    figure = Figure(figsize=(WIDTH, 0.6 + 1.9 * len(models)))
    grid = figure.subplots(len(models), 2, sharex=True, squeeze=False)
    for model, (loss_axes, score_axes) in zip(models, grid, strict=True):
        for axes, curve, name in ((loss_axes, "loss", "loss"), (score_axes, "score", score)):
            for _, fold in history[history["model"] == model].groupby("fold"):
                draw_fold(axes, fold, curve, colour(model))
            axes.set_title(f"{label(model)}: {name}", loc="left")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
            axes.grid(axis="y")
        if model != models[0]:
            score_axes.sharey(grid[0, 1])
    grid[0, 1].autoscale(axis="y")
    for axes in grid[-1]:
        axes.set_xlabel("Epoch")
    add_fold_key(figure)
    return figure


def confusion_matrices(counts: Mapping[str, np.ndarray], shade: str) -> Figure:
    """A titled panel for each matrix (4, 4), shaded by each cell's share of its reference grade."""
    figure = Figure(figsize=(3.6 * len(counts), 3.3))
    panels = figure.subplots(1, len(counts), squeeze=False)[0]
    for axes, (title, matrix) in zip(panels, counts.items(), strict=True):
        shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
        for (row, column), count in np.ndenumerate(matrix):
            tint = to_rgba(shade, 0.05 + 0.65 * shares[row, column])
            axes.add_patch(Rectangle((column - 0.47, row - 0.47), 0.94, 0.94, facecolor=tint))
            weight = "bold" if row == column else "normal"
            axes.text(column, row, str(count), ha="center", va="center", size=11, weight=weight)
        grades, edge = range(len(matrix)), len(matrix) - 0.5
        axes.set(xticks=grades, yticks=grades, xlim=(-0.5, edge), ylim=(edge, -0.5), aspect="equal")
        axes.set(title=title, xlabel="Predicted grade", ylabel="Reference grade")
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    return figure


def scans(panels: Mapping[str, Arrays], most_columns: int = 4) -> Figure:
    """Titled pictures in their true proportions.

    A panel has ``image``, (rows, columns) or (rows, columns, 3). It may have ``aspect``, ``width_mm``, and
    the masks ``reference`` and ``prediction``.
    """
    rows = ceil(len(panels) / most_columns)
    columns = ceil(len(panels) / rows)
    width = WIDTH / max(columns, 3)
    tallest = max(
        pixel_aspect(panel) * panel["image"].shape[0] / panel["image"].shape[1] for panel in panels.values()
    )
    title_height = 0.15 + 0.17 * max(len(title.splitlines()) for title in panels)
    figure = Figure(figsize=(width * columns, rows * (width * min(tallest, 1.5) + title_height)))
    for index, (title, panel) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(rows, columns, index)
        draw_scan(axes, panel)
        axes.set_title(title, size=9)
        axes.set_axis_off()
    return figure


def draw_scan(axes: Axes, panel: Arrays) -> None:
    """One of ``scans``' panels. Every model's outline has the same colour, which shows on grey."""
    axes.imshow(panel["image"], cmap="gray", aspect=pixel_aspect(panel), interpolation="bilinear")
    axes.set_autoscale_on(False)
    if "prediction" in panel:
        draw_outline(axes, panel["prediction"], CYAN, "solid")
    if "reference" in panel:
        draw_outline(axes, panel["reference"], REFERENCE, "dashed")
    width_mm = float(panel.get("width_mm", np.nan))
    if width_mm > 0:
        _draw_scale_bar(axes, width_mm)


def _draw_scale_bar(axes: Axes, width_mm: float) -> None:
    """The longest round length within a quarter of the picture's width."""
    decade = 10 ** np.floor(np.log10(width_mm / 4))
    length = max(step * decade for step in (1, 2, 5) if step * decade <= width_mm / 4)
    ends = [0.95 - length / width_mm, 0.95]
    rimmed = [withStroke(linewidth=3, foreground="black")]
    axes.plot(ends, [0.06] * 2, color="white", solid_capstyle="butt", transform=axes.transAxes)[0].set(
        path_effects=rimmed, in_layout=False
    )
    plate = {"facecolor": "black", "alpha": 0.5, "pad": 0.8, "linewidth": 0}
    axes.annotate(
        f"{length:g} mm", (0.95, 0.06), (0, 4), "axes fraction", "offset points", ha="right", color="white"
    ).set(size=7, bbox=plate, in_layout=False)


def missing_scale(panels: Mapping[str, Arrays]) -> str:
    """Why there is no scale bar, if none of ``scans``' panels has one."""
    if any(panel.get("width_mm", np.nan) > 0 for panel in panels.values()):
        return ""
    return "There is no scale bar, since the files do not give the size of a pixel."


def placement(arrays: Arrays, prefix: str = "") -> dict[str, np.ndarray]:
    """What a panel needs for its proportions and its scale bar, as far as ``arrays`` has it."""
    return {name: arrays[prefix + name] for name in ("aspect", "width_mm") if prefix + name in arrays}


def view_panel(view: Arrays, kind: str) -> dict[str, np.ndarray]:
    """A view's ``grey`` or ``doppler`` picture. The scale that was saved is the grey one's."""
    return {"image": view[kind], **(placement(view) if kind == "grey" else {"aspect": view["aspect"]})}


def pixel_aspect(panel: Arrays) -> float:
    return float(panel.get("aspect", 1))


def draw_outline(axes: Axes, mask: np.ndarray, shade: str, dashes: str) -> None:
    padded = np.pad(mask > 0, 1)  # so that an outline closes where it meets the picture's edge
    rows, columns = (np.arange(side) - 1 for side in padded.shape)
    axes.contour(columns, rows, padded, levels=[0.5], colors=shade, linewidths=1.4, linestyles=dashes)


def draw_fold(axes: Axes, fold: pd.DataFrame, curve: str, shade: str) -> None:
    kept, validation = fold[fold["kept"]], f"validation_{curve}"
    dots = "." if len(fold) == 1 else ""  # a line through one epoch would not show
    axes.plot(fold["epoch"], fold[f"train_{curve}"], f"{dots}:", color=shade, label="Training")
    axes.plot(fold["epoch"], fold[validation], f"{dots}-", color=shade, label="Validation")
    axes.plot(kept["epoch"], kept[validation], "o", color=shade, label="Epoch kept")


def add_fold_key(figure: Figure) -> None:
    """One legend for ``draw_fold``'s three marks, in no model's colour."""
    lines, names = figure.axes[0].get_legend_handles_labels()
    for line in figure.legend(lines[:3], names[:3], loc="outside upper left", ncols=3).get_lines():
        line.set_color(INK)
