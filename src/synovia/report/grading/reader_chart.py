"""The reader study's figure, after the paper's Supplementary Figure 2."""

import numpy as np
from matplotlib.figure import Figure

from synovia.report import figures
from synovia.report.grading.readers import JUNIORS, SCORES, SESSIONS, ReaderStudy
from synovia.report.style import BLUE, GREY, ORANGE


def score_figure(study: ReaderStudy) -> Figure:
    """A panel for each score, with a row for each reader."""
    readers = list(dict.fromkeys(reader for reader, _ in study.groups))
    figure = Figure(figsize=(figures.WIDTH, 1 + 0.42 * len(readers)))
    panels = figure.subplots(1, len(SCORES), sharey=True, gridspec_kw={"wspace": 0.08})
    marks = {}
    for axes, (score, title) in zip(panels, SCORES.items(), strict=True):
        for (reader, session), estimates in study.estimates.items():
            if estimate := estimates.get(score):
                shade, marker, shift = (ORANGE, "D", 0.15) if session == "assisted" else (BLUE, "o", -0.15)
                row = readers.index(reader) + shift * ((reader, "assisted") in study.groups)
                axes.plot([estimate.low, estimate.high], [row, row], color=shade, linewidth=1.5)
                [marks[session]] = axes.plot(estimate.value, row, marker, color=shade, markersize=5)
        if JUNIORS in readers:
            middle = readers.index(JUNIORS)
            axes.axhspan(middle - 0.5, middle + 0.5, color=GREY, alpha=0.15, linewidth=0)
        if score != "seconds":
            axes.set_xlim(right=min(axes.get_xlim()[1], 1 + 0.04 * np.ptp(axes.get_xlim())))
        axes.set_title(title, loc="left")
        axes.locator_params(axis="x", nbins=3)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        axes.grid(axis="x")
    panels[0].set(yticks=range(len(readers)), yticklabels=readers, ylim=(len(readers) - 0.5, -0.5))
    names = [SESSIONS[session].capitalize() for session in marks]
    figure.legend(marks.values(), names, loc="outside upper left", ncols=2)
    return figure
