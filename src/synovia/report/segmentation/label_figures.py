"""Pictures of the reference masks: in three planes, and before and after filling in."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from synovia.report import figures
from synovia.report.style import CYAN

PLANES = {"": "one frame", "across_": "across the frames", "above_": "from above"}


def three_planes(volumes: Mapping[str, figures.Arrays]) -> Figure:
    first = next(iter(volumes.values()))
    widths = [_width(first[f"{plane}image"], first[f"{plane}aspect"]) for plane in PLANES]
    figure, grid = _picture_grid(len(volumes), widths)
    for (case, arrays), row in zip(volumes.items(), grid, strict=True):
        for (plane, name), axes in zip(PLANES.items(), row, strict=True):
            _show(axes, arrays[f"{plane}image"], figures.placement(arrays, plane), f"{case}: {name}")
            figures.draw_outline(axes, arrays[f"{plane}reference"], figures.REFERENCE, "dashed")
    return figure


def sparse_and_dense(volumes: Mapping[str, figures.Arrays]) -> Figure:
    first = next(iter(volumes.values()))
    frames = max(len(arrays["numbers"]) for arrays in volumes.values())
    across, along = (
        _width(first["across_image"], first["across_aspect"]),
        _width(first["image"][0], first["aspect"]),
    )
    figure, grid = _picture_grid(len(volumes), [across] * 2 + [along] * frames)
    for (case, arrays), (sparse, dense, *others) in zip(volumes.items(), grid, strict=True):
        is_drawn = arrays["is_drawn"]
        tint = np.where(is_drawn[:, None], to_rgba(figures.REFERENCE, 0.9), to_rgba(CYAN, 0.6))  # (frames, 4)
        for axes, title, shown in ((sparse, f"{case}: sparse", is_drawn), (dense, "dense", True)):
            _show(axes, arrays["across_image"], figures.placement(arrays, "across_"), title)
            painted = (arrays["across_mask"] & shown)[..., None] * tint
            axes.imshow(painted, aspect=float(arrays["across_aspect"]), interpolation="nearest")
        for axes, frame, image, mask in zip(
            others, arrays["numbers"], arrays["image"], arrays["mask"], strict=False
        ):
            origin, shade = ("drawn", figures.REFERENCE) if is_drawn[frame] else ("model", CYAN)
            _show(axes, image, figures.placement(arrays), f"frame {frame + 1}: {origin}")
            figures.draw_outline(axes, mask, shade, "dashed" if is_drawn[frame] else "solid")
    return figure


def _width(image: np.ndarray, aspect: np.ndarray) -> float:
    """A picture's width over its height, within what a page can hold."""
    return float(np.clip(image.shape[1] / (image.shape[0] * aspect), 0.8, 2.5))


def _picture_grid(rows: int, widths: list[float]) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=(figures.WIDTH, rows * (min(figures.WIDTH / sum(widths), 2.2) + 0.25)))
    grid = figure.subplots(rows, len(widths), width_ratios=widths, squeeze=False)
    for axes in grid.flat:
        axes.set_axis_off()
    return figure, grid


def _show(axes: Axes, image: np.ndarray, placement: figures.Arrays, title: str) -> None:
    figures.draw_scan(axes, {"image": image, **placement})
    axes.set_title(title, size=9)
