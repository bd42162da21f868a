"""A study whose notebook trains nothing, so that the scheduling can be tested in seconds."""

import json
import time

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from synovia.jobs import local
from synovia.runs import Layout, Run
from synovia.study import load_study

START = """
import json, os, pathlib, time
folder = pathlib.Path(run_dir, "segmentation", network, f"fold-{fold}")
with (folder / "starts").open("a") as starts:
    print(json.dumps({"pid": os.getpid(), "gpu": os.environ.get("CUDA_VISIBLE_DEVICES")}), file=starts)
"""


@pytest.fixture(scope="session")
def write_notebook():
    def write(path, *sources):
        cells = [new_code_cell("", metadata={"tags": ["parameters"]}), *map(new_code_cell, sources)]
        metadata = {"kernelspec": {"name": "python3", "language": "python", "display_name": "Python 3"}}
        nbformat.write(new_notebook(cells=cells, metadata=metadata), path)
        return path

    return write


@pytest.fixture
def pretend(tmp_path, tiny_study, monkeypatch, write_notebook):
    """Make a run of two networks on three folds, each of which runs ``source`` in place of training."""

    def make(source=""):
        write_notebook(
            tmp_path / "train_segmentation.ipynb", START, source, "(folder / 'history.csv').touch()"
        )
        monkeypatch.setattr(local, "NOTEBOOKS", tmp_path)
        study = load_study(tiny_study, ["segmentation.folds=3"]).model_copy(update={"grading": None})
        layout = Layout(tmp_path / "my {résumé} run")
        layout.path.mkdir(exist_ok=True)
        layout.write_record({"study": study.model_dump(mode="json"), "finished": False})
        return Run(layout.path)

    return make


@pytest.fixture(scope="session")
def starts():
    """The kernel's ``pid`` and ``gpu`` for each time that a job was started."""

    def read(run, job):
        path = run.fold(*job).folder / "starts"
        return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []

    return read


@pytest.fixture(scope="session")
def wait_until():
    def wait(condition):
        for _ in range(3000):
            if result := condition():
                return result
            time.sleep(0.1)
        pytest.fail("It never happened.")

    return wait
