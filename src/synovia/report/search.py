"""What Sphinx's search needs in order to work in a book that is opened as files."""

import re

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config

PARTING_TAG = re.compile(r"<(?:br|dd|div|figcaption|li|p|td|th)\b")


def list_titles_only(_app: Sphinx, config: Config) -> None:
    """A result's excerpt is fetched from its page, which browsers forbid without a server."""
    config.html_show_search_summary = False


def make_findable(_app: Sphinx, chapter: nodes.document, _name: str) -> None:
    """The index drops tags, which would run a table's cells into one word. And few keyboards have a κ."""
    for output in chapter.findall(nodes.raw):
        output[:] = [nodes.Text(PARTING_TAG.sub(r" \g<0>", output.astext()))]
    if "κ" in chapter.astext():
        chapter += nodes.meta(name="keywords", content="kappa")
