"""What a chapter puts on its page. Every function takes plain text and escapes it, so it stays text."""

from io import StringIO

import pandas as pd
from IPython.display import HTML, display
from markupsafe import Markup
from matplotlib.figure import Figure

from synovia.report.figures import INK

QUOTED = "Quoted from the paper"
UNBROKEN = 26  # characters: a score with its interval stays on one line


def say(*sentences: str) -> None:
    """A paragraph. Empty sentences are skipped."""
    _show(Markup("<p>{}</p>").format(_joined(sentences)))


def answer(lead: str, *sentences: str) -> None:
    """The answer to a chapter's question, set apart from the evidence."""
    _show(Markup('<p class="answer"><strong>{}</strong> {}</p>').format(lead, _joined(sentences)))


def card(*, title: str, link: str, value: str, meaning: str, text: str) -> None:
    """One finding at a glance: a large number, what it is, and a link to its chapter."""
    template = Markup(
        '<div class="finding"><p class="finding-value"><strong>{}</strong> <span>{}</span></p>'
        '<p class="finding-text"><a href="{}">{}</a> {}</p></div>'
    )
    _show(template.format(value, meaning, link, title, text))


def scans_withheld() -> None:
    """The line that stands where pictures of users' scans would."""
    _show(
        Markup(
            '<p class="withheld">Scans are not shown, since names can be burnt into their pixels; '
            "<code>show_scans: true</code> in the study, or given with <code>--set</code>, "
            "turns them on.</p>"
        )
    )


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
    template = Markup(
        '<figure class="exhibit"><div class="scrolls"><table><thead><tr>{}</tr></thead>'
        "<tbody>{}</tbody></table></div><figcaption>{}</figcaption></figure>"
    )
    _show(template.format(head, body, caption))


def figure(drawing: Figure, caption: str) -> None:
    """A figure as inline SVG, whose ink is the page's text colour in the light and the dark theme."""
    file = StringIO()
    drawing.savefig(file, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = file.getvalue()
    svg = svg[svg.index("<svg") :].replace(INK, "currentColor")
    template = Markup(
        '<figure class="exhibit"><div role="img" aria-label="{0}">{1}</div>'
        "<figcaption>{0}</figcaption></figure>"
    )
    _show(template.format(caption, Markup(svg)))


def _cell(value: object) -> Markup:
    return Markup('<td class="{}">{}</td>').format("short" if len(str(value)) <= UNBROKEN else "", value)


def _joined(sentences: tuple[str, ...]) -> str:
    return " ".join(filter(None, sentences))


def _show(markup: Markup) -> None:
    display(HTML(str(markup)))
