"""What a chapter puts on its page. Every function takes plain text and escapes it, so it stays text."""

from collections.abc import Callable
from functools import partial
from io import StringIO
from pathlib import Path

import pandas as pd
from IPython.display import HTML, display
from markupsafe import Markup
from matplotlib.figure import Figure

from synovia.report import contents, exports
from synovia.report.contents import Exhibit
from synovia.report.figures import INK
from synovia.runs import Run

QUOTED = "Quoted from the paper"
UNBROKEN = 26  # characters: a score with its interval stays on one line
DENSE = 7  # columns: a table with this many is set in smaller type


def say(*sentences: str) -> None:
    """A paragraph. Empty sentences are skipped."""
    _show(Markup("<p>{}</p>").format(_joined(sentences)))


def points(sentences: list[str]) -> None:
    """A list with a bullet for each sentence."""
    _show(Markup("<ul>{}</ul>").format(Markup().join(map(Markup("<li>{}</li>").format, sentences))))


def heading(text: str) -> None:
    """A heading for a part that only some runs have."""
    _show(Markup("<h3>{}</h3>").format(text))


def passage(*sentences: str) -> None:
    """A paragraph that is meant to be copied."""
    _show(Markup('<p class="passage">{}</p>').format(_joined(sentences)))


def answer(lead: str, *sentences: str) -> None:
    """The answer to a chapter's question, set apart from the evidence."""
    if contents.build:
        contents.build.chapter.answer = f"{contents.build.chapter.answer} {lead}".strip()
    _show(Markup('<p class="answer"><strong>{}</strong> {}</p>').format(lead, _joined(sentences)))


def card(*, title: str, link: str, value: str, meaning: str, text: str) -> None:
    """One finding at a glance: a large number, what it is, and a link to its chapter."""
    template = Markup(
        '<div class="finding"><p class="finding-value"><strong>{}</strong> <span>{}</span></p>'
        '<p class="finding-text"><a href="{}">{}</a> {}</p></div>'
    )
    _show(template.format(value, meaning, link, title, text))


def embed(markup: Markup) -> None:
    """Markup that its maker has escaped already, such as the explorer."""
    _show(markup)


def link(text: str, target: str) -> Markup:
    return Markup('<a href="{}">{}</a>').format(target, text)


def downloads(exhibit: Exhibit) -> Markup:
    """Links to an exhibit's files."""
    links = (
        Markup('<a href="{}/{}.{}" download>{}</a>').format(contents.FOLDER, exhibit.name, ending, name)
        for ending, name in exports.FORMATS[exhibit.kind].items()
    )
    return Markup('<span class="downloads">{}</span>').format(Markup(" ").join(links))


def scans_withheld(run: Run) -> None:
    """The line that stands where pictures of users' scans would. An evaluation ignores the study's choice."""
    remedy = Markup(
        "repeat <code>synovia evaluate</code> with <code>--set show_scans=true</code> and a new "
        "<code>--out</code>"
        if run.trained_on
        else "put <code>show_scans: true</code> in the study, or add <code>--set show_scans=true</code>"
    )
    reason = "Scans are not shown, since names can be burnt into their pixels."
    _show(Markup('<p class="withheld">{} To show them, {}.</p>').format(reason, remedy))


def left_out(analysis: str, remedy: str) -> None:
    """The line that stands for an analysis that is off or lacks its column, and says what enables it."""
    _show(Markup('<p class="withheld">This run has no {}. {}</p>').format(analysis, remedy))


def table(rows: pd.DataFrame, caption: str) -> None:
    """A table of text. A row that holds ``QUOTED`` is set apart from the results."""
    head = Markup().join(Markup('<th scope="col">{}</th>').format(name) for name in rows.columns)
    body = Markup().join(
        Markup('<tr class="{}">{}</tr>').format(
            "quoted" if QUOTED in row else "", Markup().join(map(_cell, row))
        )
        for row in rows.itertuples(index=False)
    )
    template = Markup('<table class="{}"><thead><tr>{}</tr></thead><tbody>{}</tbody></table>')
    markup = template.format("dense" if len(rows.columns) >= DENSE else "", head, body)
    _show_exhibit("table", markup, caption, partial(exports.write_table, rows, caption))


def figure(drawing: Figure, caption: str) -> None:
    """A figure as inline SVG, whose ink is the page's text colour in the light and the dark theme."""
    file = StringIO()
    with exports.own_pixels(drawing):
        drawing.savefig(file, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = file.getvalue()
    svg = svg[svg.index("<svg") :].replace(INK, "currentColor")
    template = Markup('<div role="img" aria-label="{}">{}</div>')
    markup = template.format(caption, Markup(svg))
    _show_exhibit("figure", markup, caption, partial(exports.write_figure, drawing))


def _show_exhibit(kind: str, body: Markup, caption: str, write: Callable[[Path], None]) -> None:
    anchor = Markup()
    if build := contents.build:
        exhibit = build.chapter.add(kind, caption)
        write(build.book / contents.FOLDER / exhibit.name)
        anchor = Markup(' id="{}"').format(exhibit.name)
        caption = Markup("<b>{}.</b> {} {}").format(exhibit.title, caption, downloads(exhibit))
    template = Markup(
        '<figure class="exhibit"{}><div class="scrolls">{}</div><figcaption>{}</figcaption></figure>'
    )
    _show(template.format(anchor, body, caption))


def _cell(value: object) -> Markup:
    kinds = {"short": len(str(value)) <= UNBROKEN, "number": str(value).lstrip("−< ")[:1].isdigit()}
    return Markup('<td class="{}">{}</td>').format(" ".join(filter(kinds.get, kinds)), value)


def _joined(sentences: tuple[str, ...]) -> str:
    return " ".join(filter(None, sentences))


def _show(markup: Markup) -> None:
    display(HTML(str(markup)))
