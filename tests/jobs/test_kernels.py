import json
import sys
from ipaddress import ip_address

import nbformat
import psutil
import pytest

from synovia import InputError
from synovia.errors import JobError
from synovia.jobs.kernels import execute, start_kernel
from synovia.project import PROJECT


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A user whose own "python3" kernel belongs to an environment that is gone."""
    home = tmp_path_factory.mktemp("home")
    (home / "kernels/python3").mkdir(parents=True)
    spec = {"argv": [str(home / "gone/python")], "display_name": "Other", "language": "python"}
    (home / "kernels/python3/kernel.json").write_text(json.dumps(spec))
    return home


@pytest.fixture(scope="module")
def kernel(home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("JUPYTER_PATH", str(home))
        with start_kernel() as kernel:
            patch.undo()
            yield kernel


@pytest.fixture
def printed(kernel, tmp_path, write_notebook):
    def run(source, **parameters):
        execute(write_notebook(tmp_path / "in.ipynb", source), tmp_path / "out.ipynb", parameters, kernel)
        return nbformat.read(tmp_path / "out.ipynb", 4).cells[-1].outputs[0].text.strip()

    return run


def test_the_kernel_is_this_environments_and_leaves_the_home_folder_alone(printed, home):
    assert printed("import sys; print(sys.executable)") == sys.executable
    assert [path.name for path in home.iterdir()] == ["kernels"]


def test_the_kernel_cannot_be_reached_from_the_network(printed, kernel):
    sockets = psutil.Process(int(printed("import os; print(os.getpid())"))).net_connections()
    assert kernel.transport == "ipc"
    assert all(ip_address(socket.laddr.ip).is_loopback for socket in sockets)


def test_text_in_parameters_stays_text(printed):
    texts = ['"; 1 / 0; "', "=1+1", "{fold}", "a\\", "two\nlines", "007", "résumé 🦴", "%time", "'''"]
    assert json.loads(printed("import json; print(json.dumps(texts))", texts=texts)) == texts


def test_a_failed_notebook_gives_its_real_error_and_is_saved(printed, tmp_path):
    with pytest.raises(JobError, match="ZeroDivisionError: division by zero"):
        printed("1 / 0")
    assert "ZeroDivisionError" in (tmp_path / "out.ipynb").read_text()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.ipynb", "out.ipynb"]


@pytest.mark.parametrize("half", ["segmentation", "grading"])
def test_an_undeclared_parameter_is_an_error(kernel, tmp_path, half):
    with pytest.raises(InputError, match=r"'flod' is not a parameter.*Did you mean 'fold'"):
        execute(PROJECT / f"notebooks/train_{half}.ipynb", tmp_path / "out.ipynb", {"flod": 2}, kernel)
