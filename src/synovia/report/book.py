"""Build the book of a run into its folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from synovia.errors import JobError
from synovia.project import PROJECT
from synovia.runs import Run

RUN_VARIABLE = "SYNOVIA_RUN"


def shown_run() -> Run:
    """The run that the book shows: the one named by ``$SYNOVIA_RUN``, else the reference results."""
    return Run(Path(os.environ.get(RUN_VARIABLE) or PROJECT / "data" / "reference").expanduser())


def build_book(run: Run) -> Path:
    """Build ``run.book`` afresh and return its first page."""
    # The older book goes first: after a failed build it would pass for the book of the new results.
    if run.book.exists():
        shutil.rmtree(run.book)
    with TemporaryDirectory(dir=run.path, prefix=".book-") as scratch:
        jupyter_book = [sys.executable, "-P", "-c", "from jupyter_book.cli.main import main; main()"]
        build = subprocess.run(
            [*jupyter_book, "build", str(PROJECT / "book"), "--quiet", "--path-output", scratch],
            env=os.environ | {RUN_VARIABLE: str(run.path), "PYTHONUTF8": "1"},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if build.returncode:
            raise JobError(
                f"The book could not be built; the run's results are kept.\n{build.stderr.strip()}"
            )
        Path(scratch, "_build", "html").rename(run.book)
    return run.book / "index.html"
