import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from synovia import InputError
from synovia.errors import JobError
from synovia.jobs import execute, start_kernel
from synovia.project import PROJECT


@pytest.fixture(scope="module")
def kernel():
    with start_kernel() as kernel:
        yield kernel


def notebook(folder, source):
    metadata = {"kernelspec": {"name": "python3", "language": "python", "display_name": "Python 3"}}
    nbformat.write(new_notebook(cells=[new_code_cell(source)], metadata=metadata), folder / "in.ipynb")
    return folder / "in.ipynb"


def test_a_failed_notebook_gives_its_real_error_and_its_path(kernel, tmp_path):
    with pytest.raises(JobError, match="ZeroDivisionError: division by zero") as error:
        execute(notebook(tmp_path, "1 / 0"), tmp_path / "out.ipynb", {}, kernel)
    assert str(tmp_path / "out.ipynb") in str(error.value)
    assert "ZeroDivisionError" in (tmp_path / "out.ipynb").read_text()


@pytest.mark.parametrize("half", ["segmentation", "grading"])
def test_an_undeclared_parameter_is_an_error(kernel, tmp_path, half):
    with pytest.raises(InputError, match=r"'flod' is not a parameter.*Did you mean 'fold'"):
        execute(PROJECT / f"notebooks/train_{half}.ipynb", tmp_path / "out.ipynb", {"flod": 2}, kernel)


def test_a_killed_kernel_is_explained(tmp_path):
    with start_kernel() as kernel, pytest.raises(JobError, match="kernel died"):
        execute(notebook(tmp_path, "import os; os._exit(1)"), tmp_path / "out.ipynb", {}, kernel)
