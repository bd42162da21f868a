"""What the widgets show, as PNG files. Each has a white ground, so is legible in any notebook's theme."""

from io import BytesIO

import pandas as pd
from matplotlib.figure import Figure

from synovia.data.cohorts import load_prepared
from synovia.grading.preparation import INPUTS
from synovia.report import figures
from synovia.runs import Run

DPI = 110
PANEL_INCHES = 4.5


def png(figure: Figure) -> bytes:
    file = BytesIO()
    figure.savefig(file, format="png", dpi=DPI, facecolor="white", bbox_inches="tight")
    return file.getvalue()


def frame_figure(panel: figures.Arrays) -> Figure:
    """One frame of a sweep with its outlines, as ``figures.scans`` takes them."""
    figure = figures.scans({"Dashed: reference. Solid: predicted.": panel})
    figure.set_size_inches(PANEL_INCHES, PANEL_INCHES)
    figure.axes[0].images[0].set_clim(0, 255)
    return figure


def view_figure(run: Run, view: pd.Series) -> Figure:
    """A view's pictures as the model takes them in."""
    names = [*INPUTS, "aspect", "width_mm"]
    arrays = dict(zip(names, load_prepared(run, view["prepared"], names), strict=True))
    titles = {"grey": "Grey-scale"} | ({"doppler": "Power Doppler"} if view["has_doppler"] else {})
    arrays |= {kind: arrays[kind].transpose(1, 2, 0) for kind in titles}
    return figures.scans({title: figures.view_panel(arrays, kind) for kind, title in titles.items()})
