import shutil
import sys

import pytest
from playwright.sync_api import sync_playwright

from synovia import cli
from synovia.project import PROJECT
from synovia.study import load_study


@pytest.fixture(scope="session")
def tiny_study():
    return PROJECT / "data/studies/tiny.yml"


@pytest.fixture(scope="session")
def example(tiny_study, tmp_path_factory):
    """A folder of tiny phantoms, laid out as a user's files. Tests copy it before they change it."""
    from synovia.phantom.cohort_files import write_example

    return write_example(load_study(tiny_study), tmp_path_factory.mktemp("example")).parent


@pytest.fixture(scope="session")
def own_study(tiny_study, example):
    """The tiny study on a group's own sheets, with any further changes."""

    def load(*changes, folder=example):
        sheets = [f"segmentation.sheet={folder}/volumes.csv", f"grading.sheet={folder}/images.csv"]
        return load_study(tiny_study, [*sheets, *changes])

    return load


@pytest.fixture(scope="session")
def trained_run(own_study, tmp_path_factory):
    from synovia.pipeline import train_and_test

    return train_and_test(own_study(), tmp_path_factory.mktemp("trained") / "my résumé run")


@pytest.fixture
def command(monkeypatch, capsys):
    """Run the command line, and return its exit status and all that it printed."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["synovia", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium: the one on PATH, or else Playwright's own.

    It lasts for one module, since Playwright's event loop would be in the way of a notebook's.
    """
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))
