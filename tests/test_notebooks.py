"""The notebooks' pairs are in step, and the nbval check that reruns them can tell right from wrong."""

import os
import shutil
import subprocess
import sys

import jupytext
import papermill
import pytest

from synovia.project import PROJECT

NOTEBOOKS = sorted({path.stem for path in PROJECT.glob("notebooks/train_*")})


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_the_script_and_the_notebook_are_in_step(name):
    script, notebook = (
        [(cell.cell_type, cell.source, cell.metadata.get("tags")) for cell in jupytext.read(path).cells]
        for path in (PROJECT / f"notebooks/{name}.py", PROJECT / f"notebooks/{name}.ipynb")
    )
    assert script == notebook, "Run 'make notebooks'."


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_papermill_can_read_every_parameter(name):
    """An equals sign in a line's comment hides that line from it."""
    found = papermill.inspect_notebook(PROJECT / f"notebooks/{name}.ipynb")
    assert set(found) - {"network", "backbone"} == {"study", "changes", "run_dir", "fold"}


@pytest.mark.parametrize(
    ("half", "module", "right", "wrong"),
    [
        ("segmentation", "segmentation/losses.py", "(0.4, 0.5, 0.7, 0.8)", "(0.5, 0.5, 0.7, 0.8)"),
        ("segmentation", "segmentation/metrics.py", "tolerance: float = 1.0", "tolerance: float = 2.0"),
        ("grading", "recipes/paper.yml", "ordinal_weight: 0.5", "ordinal_weight: 0.4"),
        ("grading", "grading/metrics.py", "GRADES, GRADES) ** 2", "GRADES, GRADES) ** 4"),
    ],
)
def test_nbval_catches_a_wrong_loss_weight_or_metric(tmp_path, half, module, right, wrong):
    source = shutil.copytree(PROJECT / "src", tmp_path / "src") / "synovia" / module
    assert right in source.read_text()
    source.write_text(source.read_text().replace(right, wrong))
    check = subprocess.run(
        [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", f"notebooks/train_{half}.ipynb"],
        cwd=PROJECT,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "src")},
        capture_output=True,
        text=True,
    )
    assert check.returncode == 1
    assert "Cell outputs differ" in check.stdout
    assert "Cell execution caused an exception" not in check.stdout


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_every_cell_has_been_run_since_nbval_skips_those_that_have_not(name):
    cells = jupytext.read(PROJECT / f"notebooks/{name}.ipynb").cells
    assert all(cell.execution_count for cell in cells if cell.cell_type == "code"), "Run 'make notebooks'."
