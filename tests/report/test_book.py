"""Real builds. Each takes a while, so the tests share two."""

import html
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from synovia.errors import InputError, JobError
from synovia.project import PROJECT
from synovia.report.book import build_book, shown_run
from synovia.runs import Run

AWKWARD = "<script>alert(1)</script> $x$ *a* {{ 7*7 }}"
PRIVATE = "kept-private"


def copy_sources(folder):
    shutil.copytree(PROJECT / "book", folder / "book")
    shutil.copy(PROJECT / "_config.yml", folder)
    return folder


def jupyter_book(folder, run):
    """Build as a user would who has not activated the environment, and whose own kernel is broken."""
    kernel = folder / "jupyter" / "kernels" / "python3"
    kernel.mkdir(parents=True, exist_ok=True)
    (kernel / "kernel.json").write_text('{"argv": ["false"], "display_name": "Other", "language": "python"}')
    environment = os.environ | {
        "SYNOVIA_RUN": run,
        "PATH": os.defpath,
        "JUPYTER_PATH": str(folder / "jupyter"),
    }
    command = [Path(sys.executable).with_name("jupyter-book"), "build", "book/"]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def pages(book):
    return {page.stem: page.read_text("utf-8") for page in book.glob("*.html")}


def listing(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def phantom_book(tmp_path_factory, make_run):
    """Both halves on phantoms, from ``build_book``, in place of an older book."""
    run = make_run(tmp_path_factory.mktemp("my résultats"), external_patients=5)
    run.book.mkdir()
    (run.book / "older.html").touch()
    sources = listing(PROJECT / "book")
    assert build_book(run) == run.book / "index.html"
    assert listing(PROJECT / "book") == sources
    return run.book


@pytest.fixture(scope="module")
def users_book(tmp_path_factory, make_run, phantom_book):
    """A user's study with one half, one fold and one test patient, built over the book of another run."""
    folder = copy_sources(tmp_path_factory.mktemp(PRIVATE))
    shutil.copytree(phantom_book, folder / "_build" / "html")
    changes = [f"segmentation.sheet={folder / PRIVATE}.csv", f"segmentation.columns.patient={PRIVATE}"]
    make_run(
        folder / "run",
        *changes,
        "segmentation.folds=1",
        "grading=null",
        source=AWKWARD,
        test_patients=1,
        traits={"joint": [AWKWARD]},
    )
    build = jupyter_book(folder, "run")
    assert build.returncode == 0, build.stderr
    assert "WARNING" not in build.stderr
    return folder / "_build" / "html"


def test_a_book_has_its_chapters_and_nothing_older(phantom_book):
    chapters = {path.stem for path in (PROJECT / "book").glob("*.py")}
    assert set(pages(phantom_book)) == chapters - {"evaluation"} | {"genindex", "search"}
    assert not list(phantom_book.parent.glob(".book-*"))


def test_the_first_page_gives_the_findings_and_their_limits(phantom_book):
    first = pages(phantom_book)["index"]
    dice = Run(phantom_book.parent).test("segmentation").query("model == 'swindaf3d'")["scan_dice"].mean()
    assert f"On phantoms, the mean Dice of SwinDAF3D is {dice:.3f} (95% interval" in first
    assert "no evidence about patients" in first
    assert "not a medical device" in first
    assert "<image" in first


def test_code_is_folded_and_formulas_need_no_network(phantom_book):
    found = pages(phantom_book)
    assert "<mfrac>" in found["segmentation"]
    for text in found.values():
        assert text.count('class="cell_input') == text.count("hide above-input")
        assert not re.search(r'<(script|link|img)[^>]*="(https?:)?//', text)


def test_no_link_is_dead(phantom_book, users_book):
    for book in (phantom_book, users_book):
        links = {link for text in pages(book).values() for link in re.findall(r'href="([\w-]+\.html)', text)}
        assert links
        assert [link for link in links if not (book / link).exists()] == []


def test_chapters_that_a_run_has_nothing_for_are_gone(users_book):
    segmentation = {path.stem for path in (PROJECT / "book").glob("segmentation*.py")}
    assert set(pages(users_book)) == {"index", "cohort", "genindex", "search"} | segmentation
    assert "On phantoms" not in pages(users_book)["index"]


def test_a_users_scans_stay_out_and_one_line_says_so(users_book):
    assert not (users_book / "_images").exists()
    for name in ("index", "cohort", "segmentation"):
        text = pages(users_book)[name]
        assert "<image" not in text
        assert text.count("show_scans: true") == 1


def test_a_users_text_stays_text(users_book):
    found = pages(users_book)
    assert f">{html.escape(AWKWARD)}</td>" in found["cohort"]
    assert f"On “{html.escape(AWKWARD)}”" in found["index"]
    assert not any("<script>alert" in text for text in found.values())


def test_no_file_names_a_path(users_book):
    files = [*users_book.rglob("*"), *(users_book.parent / "jupyter_execute").rglob("*")]
    for private in (PRIVATE, str(PROJECT / "src"), sys.prefix + "/lib"):
        assert [file for file in files if file.is_file() and private.encode() in file.read_bytes()] == []


def test_a_rebuild_shows_changed_results_though_no_source_changed(tmp_path, make_run):
    folder = copy_sources(tmp_path)
    (folder / "book" / "_toc.yml").write_text("root: index")
    (folder / "book" / "index.py").write_text(
        "# %% [markdown]\n# # Source\n\n# %%\n"
        "from synovia.report.book import shown_run\n\nprint(shown_run().source('grading'))\n"
    )
    for source in ("Earlier", "Later"):
        shutil.rmtree(folder / "run", ignore_errors=True)
        make_run(folder / "run", source=source)
        assert jupyter_book(folder, "run").returncode == 0
        assert source in pages(folder / "_build" / "html")["index"]


def test_a_folder_that_is_not_a_run_fails_without_a_traceback(tmp_path):
    build = jupyter_book(copy_sources(tmp_path), "book")
    assert build.returncode == 2
    assert "book is not a run folder" in build.stderr
    assert "Traceback" not in build.stderr


def test_an_unfinished_run_is_refused(tmp_path, make_run, monkeypatch):
    run = make_run(tmp_path)
    run.write_record(run.record | {"finished": False})
    monkeypatch.setenv("SYNOVIA_RUN", str(tmp_path))
    with pytest.raises(InputError, match="unfinished"):
        shown_run()


def test_a_cell_that_raises_fails_the_build_with_its_error(tmp_path, make_run):
    run = make_run(tmp_path)
    run.book.mkdir()
    run.cases_file("segmentation").unlink()
    with pytest.raises(JobError, match=r"(?s)cohort\.py failed.*FileNotFoundError.*cases\.csv") as failure:
        build_book(run)
    assert "\x1b" not in str(failure.value)
    assert not run.book.exists()


def test_chapters_do_not_import_torch():
    chapters = "".join(path.read_text("utf-8") for path in (PROJECT / "book").glob("*.py"))
    imports = "\n".join(re.findall(r"(?m)^from synovia\S* import [\w, ]+$", chapters))
    subprocess.run(
        [sys.executable, "-c", f"{imports}\nimport sys; assert 'torch' not in sys.modules"], check=True
    )
