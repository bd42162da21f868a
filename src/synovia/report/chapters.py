"""Run the chapters in a pool of processes, which spares each one a kernel and its imports."""

import os
import traceback
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import parent_process
from pathlib import Path
from threading import Thread

import jupytext
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from joblib import cpu_count
from nbformat import NotebookNode
from nbformat.v4 import new_output
from threadpoolctl import threadpool_limits
from traitlets.config import Config

from synovia.errors import JobError
from synovia.report import contents
from synovia.report.contents import Build, Chapter
from synovia.settings import HALVES, Half

MOST_WORKERS = 4
TURNS = {"index": 1, "papers": 1, "downloads": 2}  # these gather what earlier turns showed


def run_chapters(
    scripts: dict[str, Path], halves: list[Half], book: Path, scratch: Path
) -> dict[str, NotebookNode]:
    """Each script as a notebook with its outputs, by chapter. Their downloads are written under ``book``."""
    (book / contents.FOLDER).mkdir(parents=True)
    notebooks: dict[str, NotebookNode] = {}
    shown: dict[str, Chapter] = {}
    workers = min(cpu_count(), MOST_WORKERS, len(scripts))
    with ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(scratch,)) as pool:
        for turn in sorted({0, *TURNS.values()}):
            names = [name for name in scripts if TURNS.get(name, 0) == turn]
            earlier = [shown[name] for name in scripts if name in shown]
            run = partial(_run, scripts=scripts, halves=halves, earlier=earlier, book=book)
            for notebook, chapter in pool.map(run, names):
                notebooks[chapter.name], shown[chapter.name] = notebook, chapter
    return notebooks


def _start_worker(scratch: Path) -> None:
    Thread(target=_end_with_the_build, daemon=True).start()
    threadpool_limits(1)
    os.environ["IPYTHONDIR"] = str(scratch)
    InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))  # ``display`` needs one


def _end_with_the_build() -> None:
    """Ctrl-C kills the build, and a pool's workers would then wait for it for ever."""
    if build := parent_process():
        build.join()
        os._exit(1)


def _run(
    name: str, *, scripts: dict[str, Path], halves: list[Half], earlier: list[Chapter], book: Path
) -> tuple[NotebookNode, Chapter]:
    """A cell that is tagged with a half is dropped from the book of a run without that half."""
    script = scripts[name]
    notebook = jupytext.reads(script.read_text("utf-8"), fmt="py:percent")
    notebook.metadata = {"language_info": {"name": "python", "pygments_lexer": "python"}}
    absent = set(HALVES) - set(halves)
    notebook.cells = [cell for cell in notebook.cells if absent.isdisjoint(cell.metadata.get("tags", []))]
    question = notebook.cells[0].source.splitlines()[0].removeprefix("# ")
    chapter = Chapter(name, 1 + list(scripts).index(name), question)
    contents.build = Build(chapter, earlier, book)
    variables: dict[str, object] = {}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.metadata["tags"] = ["hide-input"]
            cell.outputs = _outputs(cell.source, script.name, variables)
    # A cell that showed nothing would leave a stray "Show code".
    notebook.cells = [cell for cell in notebook.cells if cell.cell_type != "code" or cell.outputs]
    return notebook, chapter


def _outputs(code: str, script: str, variables: dict[str, object]) -> list[NotebookNode]:
    # A warning names paths, so it goes to the terminal and not into a page.
    with capture_output(stdout=False, stderr=False) as captured:
        try:
            exec(compile(code, script, "exec"), variables)
        except Exception as error:
            raise JobError(_failure(script, error)) from None
    return [new_output("display_data", output.data) for output in captured.outputs]


def _failure(script: str, error: Exception) -> str:
    """The error, and the last line of Synovia's own that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    last = [frame for frame in frames if Path(frame.filename).is_relative_to(Path(__file__).parents[1])][-1]
    place = "" if last.filename == __file__ else f", in {Path(last.filename).name}, line {last.lineno}"
    return f"The chapter {script} failed{place}.\n{type(error).__name__}: {error}"
