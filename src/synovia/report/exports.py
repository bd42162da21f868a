"""Tables and figures as files for a manuscript. No file holds a date, a path or a program's name."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure
from pylatexenc.latexencode import RULE_DICT, UnicodeToLatexConversionRule, UnicodeToLatexEncoder

from synovia.data.sheets import write_sheet

FORMATS = {"table": {"csv": "CSV", "tex": "LaTeX"}, "figure": {"png": "PNG", "pdf": "PDF"}}
DPI = 300
WRAPPED = 40  # characters: a column with longer text is set as paragraphs
LATEX_TABLE = r"""%% Needs \usepackage{amsmath, amssymb, booktabs, graphicx} and \usepackage[T1]{fontenc}
\begin{table}
\centering
\caption{%s}
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\begin{tabular}{%s}
\toprule
%s\midrule
%s\bottomrule
\end{tabular}}
\end{table}
"""

_STAR = UnicodeToLatexConversionRule(RULE_DICT, {ord("★"): r"\ensuremath{\bigstar}"})
_latex = UnicodeToLatexEncoder(
    conversion_rules=[_STAR, "defaults"], unknown_char_warning=False
).unicode_to_latex


def write_table(rows: pd.DataFrame, caption: str, stem: Path) -> None:
    headings = [_plain(name) for name in rows.columns]
    cells = [[_plain(cell) for cell in row] for row in rows.itertuples(index=False)]
    # A spreadsheet takes a number for text if its minus sign is the typographer's.
    numbers = [[re.sub(r"^−(?=[\d.]+$)", "-", cell) for cell in row] for row in cells]
    write_sheet(pd.DataFrame(numbers, columns=headings), stem.with_suffix(".csv"))

    is_long = [max(map(len, column)) > WRAPPED for column in zip(headings, *cells, strict=True)]
    columns = "".join(rf"p{{{0.7 / sum(is_long):.2f}\linewidth}}" if long else "l" for long in is_long)
    latex = LATEX_TABLE % (_escaped(caption), columns, _row(headings), "".join(map(_row, cells)))
    stem.with_suffix(".tex").write_text(latex, "utf-8")


@matplotlib.rc_context({"figure.constrained_layout.use": False})
def write_figure(drawing: Figure, stem: Path) -> None:
    """Write a figure that has been drawn once. It keeps that layout, which costs more than drawing does."""
    drawing.set_layout_engine(None)
    drawing.savefig(
        stem.with_suffix(".png"),
        dpi=DPI,
        facecolor="white",
        metadata={"Software": None},
        pil_kwargs={"compress_level": 3},  # twice as fast as the default, for a slightly larger file
    )
    unsigned = dict.fromkeys(["Creator", "Producer", "CreationDate"])
    with own_pixels(drawing):
        drawing.savefig(stem.with_suffix(".pdf"), dpi=DPI, facecolor="white", metadata=unsigned)


@contextmanager
def own_pixels(drawing: Figure) -> Iterator[None]:
    """Have a vector file hold each scan's own pixels. Enlarging them is slow, and adds nothing."""
    images = [image for axes in drawing.axes for image in axes.images]
    methods = [image.get_interpolation() for image in images]
    for image in images:
        image.set_interpolation("none")
    yield
    for image, method in zip(images, methods, strict=True):
        image.set_interpolation(method)


def _plain(cell: object) -> str:
    """A cell's text. A second, smaller line goes in brackets."""
    if isinstance(cell, Markup):
        return Markup(str(cell).replace("<br><small>", " (").replace("</small>", ")")).striptags()
    return str(cell)


def _escaped(text: str) -> str:
    return _latex(" ".join(text.split()))  # a blank line would end LaTeX's paragraph


def _row(cells: list[str]) -> str:
    # In braces, or a row that starts with [ or * would be read as an option of the line break before it.
    return " & ".join(f"{{{_escaped(cell)}}}" for cell in cells) + " \\\\\n"
