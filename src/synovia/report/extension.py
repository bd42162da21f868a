"""The Sphinx extension that ties the book to one run. ``_config.yml`` loads it."""

import os
import shutil
import sys
from pathlib import Path

import jupytext
from docutils import nodes
from ipykernel.kernelspec import write_kernel_spec
from latex2mathml.converter import convert
from myst_nb.core.execute import ExecutionError
from myst_nb.sphinx_ext import OUTPUT_FOLDER
from nbformat import NotebookNode
from rich.text import Text
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.writers.html5 import HTML5Translator

from synovia.errors import InputError
from synovia.project import PROJECT
from synovia.report.book import RUN_VARIABLE, shown_run
from synovia.runs import PHANTOMS, Run
from synovia.settings import HALVES

KERNEL = "synovia-book"
EVALUATION_CHAPTERS = {"index", "evaluation", "grading_subgroups", "grading_errors", "grading_attention"}


def setup(app: Sphinx) -> None:
    app.connect("config-inited", _start_build, priority=950)  # the table of contents is read at 900
    app.connect("build-finished", _report_failed_chapter)
    app.add_html_math_renderer("mathml", (_write_formula, None), (_write_formula, None))


def read_chapter(text: str) -> NotebookNode:
    """Read a percent script as a notebook for this environment's kernel, with its code folded away."""
    notebook = jupytext.reads(text, fmt="py:percent")
    notebook.metadata["kernelspec"] = {"name": KERNEL, "display_name": "Synovia", "language": "python"}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.metadata["tags"] = sorted({*cell.metadata.get("tags", []), "hide-input"})
    return notebook


def chapters_left_out(run: Run) -> list[str]:
    """The chapters that a run has nothing for."""
    chapters = {chapter.stem for chapter in (PROJECT / "book").glob("*.py")}
    absent = tuple(half for half in HALVES if half not in run.study.halves)
    left_out = {chapter for chapter in chapters if chapter.startswith(absent)}
    left_out |= chapters - EVALUATION_CHAPTERS if run.trained_on else {"evaluation"}
    if all(run.source(half) != PHANTOMS for half in run.study.halves):
        left_out.add("phantoms")
    return sorted(left_out)


def _start_build(app: Sphinx, config: Config) -> None:
    _forget_last_build(app)
    try:
        run = shown_run()
    except InputError as error:
        print(error, file=sys.stderr)
        raise SystemExit(2) from None  # Jupyter Book would bury an exception under two tracebacks
    os.environ[RUN_VARIABLE] = str(run.path)  # absolute, since chapters run in another folder

    # The user's own "python3" kernel may belong to any environment.
    write_kernel_spec(Path(app.doctreedir, "kernels", KERNEL), extra_arguments=["--log-level=ERROR"])
    os.environ["JUPYTER_PATH"] = str(app.doctreedir)

    left_out = chapters_left_out(run)
    config.exclude_patterns = [*config.exclude_patterns, *(f"{chapter}.py" for chapter in left_out)]
    parts = config.external_site_map.root.subtrees
    for part in parts:
        part.items = [chapter for chapter in part.items if chapter not in left_out]
    parts[:] = [part for part in parts if part.items]


def _forget_last_build(app: Sphinx) -> None:
    """Sphinx notices changed sources but not changed results, and never removes a page or picture."""
    for folder in (Path(app.outdir), Path(app.doctreedir), Path(app.outdir).parent / OUTPUT_FOLDER):
        if folder.exists():
            shutil.rmtree(folder)


def _report_failed_chapter(app: Sphinx, error: Exception | None) -> None:
    if isinstance(error, ExecutionError):
        raise SystemExit(f"The chapter {error} failed.\n{Text.from_ansi(str(error.__cause__)).plain}")


def _write_formula(writer: HTML5Translator, node: nodes.Element) -> None:
    """Browsers set MathML themselves, so formulas need neither a script nor a network."""
    writer.body.append(convert(node.astext(), display="inline" if isinstance(node, nodes.math) else "block"))
    raise nodes.SkipNode
