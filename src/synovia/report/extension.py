"""The Sphinx extension that ties the book to one run. ``_config.yml`` loads it."""

import shutil
import sys
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import nbformat
from docutils import nodes
from latex2mathml.converter import convert
from myst_nb.sphinx_ext import OUTPUT_FOLDER
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.writers.html5 import HTML5Translator

from synovia.errors import InputError, JobError
from synovia.report import search
from synovia.report.book import shown_run
from synovia.report.chapters import run_chapters
from synovia.runs import PHANTOMS, Run
from synovia.settings import HALVES

EVALUATION_CHAPTERS = {
    "evaluation", "grading_subgroups", "grading_errors", "grading_confidence", "grading_attention",
    "downloads", "glossary",
}  # fmt: skip
UNFINISHED_CHAPTERS = {"cohort", "phantoms", "downloads", "glossary"}  # none of them shows a model's score


def setup(app: Sphinx) -> None:
    app.connect("config-inited", _start_build, priority=950)  # the table of contents is read at 900
    app.connect("config-inited", search.list_titles_only)
    app.connect("doctree-resolved", search.make_findable)
    app.connect("build-finished", _drop_source_maps)
    app.add_html_math_renderer("mathml", (_write_formula, None), (_write_formula, None))


def has_chapter(run: Run, chapter: str) -> bool:
    """Whether a run has anything for a chapter."""
    if chapter.startswith(tuple(half for half in HALVES if half not in run.study.halves)):
        return False
    is_prepared = all(half in run.record and run.cases_file(half).exists() for half in run.study.halves)
    needs_no_scores = is_prepared and not run.trained_on and chapter in UNFINISHED_CHAPTERS
    if not (run.record["finished"] or needs_no_scores):
        return False
    if chapter == "phantoms" and all(run.source(half) != PHANTOMS for half in run.study.halves):
        return False
    return chapter in EVALUATION_CHAPTERS if run.trained_on else chapter != "evaluation"


def _start_build(app: Sphinx, config: Config) -> None:
    _forget_last_build(app)
    try:
        run = shown_run()
        scripts = _choose_scripts(run, Path(app.srcdir), config)
        notebooks = run_chapters(scripts, run.study.halves, Path(app.outdir), Path(app.doctreedir))
    except (InputError, JobError, BrokenProcessPool) as error:
        print(error, file=sys.stderr)
        # Jupyter Book would bury an exception under two tracebacks.
        raise SystemExit(2 if isinstance(error, InputError) else 1) from None

    def substitute(_app: Sphinx, chapter: str, source: list[str]) -> None:
        source[0] = nbformat.writes(notebooks[chapter])

    app.connect("source-read", substitute)


def _choose_scripts(run: Run, folder: Path, config: Config) -> dict[str, Path]:
    """Cut the table of contents to the run's chapters, and return their scripts in its order."""
    parts = config.external_site_map.root.subtrees
    for part in parts:
        part.items = [chapter for chapter in part.items if has_chapter(run, chapter)]
    parts[:] = [part for part in parts if part.items]
    scripts = {"index": folder / ("index.py" if run.record["finished"] else "unfinished.py")}
    scripts |= {str(chapter): folder / f"{chapter}.py" for part in parts for chapter in part.items}
    unused = [script.name for script in folder.glob("*.py") if script.stem not in scripts]
    config.exclude_patterns = [*config.exclude_patterns, *unused]
    return scripts


def _forget_last_build(app: Sphinx) -> None:
    """Sphinx notices changed sources but not changed results, and never removes a page or picture."""
    for folder in (Path(app.outdir), Path(app.doctreedir), Path(app.outdir).parent / OUTPUT_FOLDER):
        if folder.exists():
            shutil.rmtree(folder)


def _drop_source_maps(app: Sphinx, _error: Exception | None) -> None:
    """The theme brings megabytes of them, which only its own developers use, and the book is for sending."""
    for file in list(Path(app.outdir, "_static").rglob("*.map")):
        file.unlink()


def _write_formula(writer: HTML5Translator, node: nodes.Element) -> None:
    """Browsers set MathML themselves, so formulas need neither a script nor a network."""
    writer.body.append(convert(node.astext(), display="inline" if isinstance(node, nodes.math) else "block"))
    raise nodes.SkipNode
