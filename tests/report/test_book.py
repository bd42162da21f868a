"""Real builds. Each takes a while, so most tests share two."""

import html
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from synovia.errors import JobError
from synovia.project import PROJECT
from synovia.report.book import build_book
from synovia.report.quoted import read_quoted
from synovia.runs import Run

AWKWARD = "<script>alert(1)</script> $x$ *a* {{ 7*7 }}"
PRIVATE = "kept-private"
SEARCH_PAGES = {"genindex", "search"}
FAULTS_ON_PAGE = r"""() => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    const overflows = (element) => element.scrollWidth > element.clientWidth + 1;
    const prose = all(".bd-article :is(p, dd, li, td)").map((element) => element.innerText);
    return [
        overflows(document.documentElement) && "the page scrolls sideways",
        all("math").some((formula) => !formula.getBoundingClientRect().height) && "a formula is empty",
        all("math").some((formula) => formula.textContent.includes("\\")) && "a formula is not understood",
        all("math[display=block]").some(overflows) && "a formula is cut off",
        ...prose.filter((text) => /\$\$|\bnan\b| object at 0x|<[a-z]+>/.test(text)),
        ...all(innerWidth > 1000 ? ".scrolls" : "none").filter(overflows).map((box) => box.parentNode.id),
    ].filter(Boolean);
}"""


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
def phantom_book(tmp_path_factory):
    """The reference results, from ``build_book``, in place of an older book."""
    folder = tmp_path_factory.mktemp("my résultats")
    run = Run(shutil.copytree(PROJECT / "data" / "reference", folder / "run"))
    run.book.mkdir()
    (run.book / "older.html").touch()
    sources = listing(PROJECT / "book") | listing(PROJECT / "data")
    assert build_book(run) == run.book / "index.html"
    assert listing(PROJECT / "book") | listing(PROJECT / "data") == sources
    return run.book


@pytest.fixture(scope="module")
def users_book(tmp_path_factory, make_run, phantom_book):
    """A user's study with one half, network, fold and test patient, built over the book of another run."""
    folder = copy_sources(tmp_path_factory.mktemp(PRIVATE))
    shutil.copytree(phantom_book, folder / "_build" / "html")
    changes = [f"segmentation.sheet={folder / PRIVATE}.csv", f"segmentation.columns.patient={PRIVATE}"]
    make_run(
        folder / "run",
        *changes,
        "segmentation.folds=1",
        "segmentation.networks=unet3d",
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
    assert set(pages(phantom_book)) == chapters - {"evaluation", "unfinished"} | SEARCH_PAGES
    assert not list(phantom_book.parent.glob(".book-*"))


def test_the_first_page_gives_the_findings_and_their_limits(phantom_book):
    first = pages(phantom_book)["index"]
    run = Run(phantom_book.parent)
    cases = run.test("segmentation").loc[lambda rows: rows["model"] == run.best_model("segmentation")]
    assert f"is {cases.groupby('patient')['scan_dice'].mean().mean():.3f} (95% interval" in first
    answer = re.search('class="answer"><strong>(.*?)</strong>', pages(phantom_book)["grading_errors"])[1]
    assert answer in first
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
        found = pages(book)
        for name in found.keys() - SEARCH_PAGES:
            for file, anchor in re.findall(r'<a [^>]*href="([\w./-]*)#?([\w-]*)"', found[name]):
                target = book / (file or f"{name}.html")
                assert target.is_file(), (name, file)
                assert not anchor or f'id="{anchor}"' in found[target.stem], (name, file, anchor)


def test_the_map_leads_from_every_table_and_figure_of_the_papers_to_its_counterpart(phantom_book):
    found, items = pages(phantom_book), read_quoted("exhibits")
    numbered = items["item"].str.extract(r"(.* \d+)")[0].groupby(items["half"]).nunique()
    assert numbered.to_dict() == {"segmentation": 4 + 11, "grading": 4 + 4 + 2}
    rows = re.findall(r'<tr class="">(.*?)</tr>', found["papers"])
    for item, row in zip(items.itertuples(), rows, strict=True):
        links = re.findall(r'href="(\w+)\.html#([\w-]+)"', row)
        assert links or item.item == "Figure 4f", item  # nobody has reviewed the phantoms' errors
        for chapter, anchor in links:
            caption = re.search(f'(?s)id="{anchor}".*?<figcaption>(.*?)</figcaption>', found[chapter])[1]
            assert item.cited in caption


def test_the_map_says_what_a_run_lacks(users_book):
    papers = pages(users_book)["papers"]
    assert "This run has no grading half" in papers
    assert "Not in this run: it takes feature_sizes or windows" in papers


def test_every_table_and_figure_is_a_download_beside_itself_and_on_one_page(phantom_book):
    found, folder = pages(phantom_book), phantom_book / "downloads"
    for text in found.values():
        names = re.findall(r'<figure class="exhibit" id="([\w-]+)"', text)
        assert len(names) == text.count('<figure class="exhibit"')
        for name in names:
            for ending in ("csv", "tex") if name.startswith("table") else ("png", "pdf"):
                assert all(f"downloads/{name}.{ending}" in each for each in (text, found["downloads"]))
    assert {round(Image.open(file).info["dpi"][0]) for file in folder.glob("*.png")} == {300}
    assert all(len(pd.read_csv(file)) for file in folder.glob("*.csv"))
    assert [file.name for file in folder.glob("*.tex") if not file.read_bytes().isascii()] == []


def test_every_page_works_in_a_browser_with_no_network(phantom_book, browser):
    faults = []
    with browser.new_context(offline=True) as context:
        tab = context.new_page()
        tab.on("requestfailed", lambda request: faults.append(request.url))
        tab.on("pageerror", lambda error: faults.append((tab.url, error)))
        tab.on("console", lambda line: line.type == "error" and faults.append((tab.url, line.text)))
        for file in sorted(phantom_book.glob("*.html")):
            tab.set_viewport_size({"width": 1200, "height": 800})
            tab.goto(file.as_uri())
            faults += [(file.name, "desktop", fault) for fault in tab.evaluate(FAULTS_ON_PAGE)]
            tab.set_viewport_size({"width": 375, "height": 800})
            faults += [(file.name, "phone", fault) for fault in tab.evaluate(FAULTS_ON_PAGE)]
    assert faults == []


@pytest.mark.parametrize(("word", "chapter"), [("wrist", "cohort"), ("kappa", "grading")])
def test_search_finds_a_tables_word_and_a_greek_letter_with_no_server(phantom_book, browser, word, chapter):
    faults = []
    with browser.new_context(offline=True) as context:
        tab = context.new_page()
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("console", lambda line: line.type == "error" and faults.append(line.text))
        tab.goto(f"{(phantom_book / 'search.html').as_uri()}?q={word}")
        tab.get_by_text("Search finished").wait_for()
        tab.locator(f'ul.search a[href^="{chapter}.html"]').first.click()
        tab.wait_for_url(f"**/{chapter}.html*")
    assert faults == []


def test_no_two_downloads_have_the_same_caption(phantom_book):
    captions = re.findall(r"</a> <span>(.*?)</span>", pages(phantom_book)["downloads"])
    assert len(set(captions)) == len(captions) == len(list((phantom_book / "downloads").iterdir())) / 2


def test_chapters_that_a_run_has_nothing_for_are_gone(users_book):
    segmentation = {path.stem for path in (PROJECT / "book").glob("segmentation*.py")}
    shared = {
        "index",
        "cohort",
        "explore",
        "public",
        "speed",
        "manuscript",
        "downloads",
        "papers",
        "glossary",
    }
    assert set(pages(users_book)) == shared | segmentation | SEARCH_PAGES
    assert "Quadratic κ" not in pages(users_book)["glossary"]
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
        "from synovia.report import book, page\n\npage.say(book.shown_run().source('grading'))\n"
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


def test_the_book_of_an_unfinished_run_says_what_is_missing_and_gives_no_score(tmp_path, make_run):
    run = make_run(tmp_path, "grading=null", source="Ward 7")
    shutil.rmtree(run.fold("segmentation", "swindaf3d", 2).folder)
    for network in ("unet3d", "swindaf3d"):
        run.test_file("segmentation", network).unlink()
    run.write_record(run.record | {"finished": False})
    found = pages(build_book(Run(tmp_path)).parent)
    assert set(found) == {"index", "cohort", "downloads", "glossary"} | SEARCH_PAGES
    assert "unfinished, with 3 of 4 trainings done" in found["index"]
    assert "Dice" not in found["index"] + found["cohort"]


def test_a_cell_that_raises_fails_the_build_with_a_short_message(tmp_path, make_run):
    run = make_run(tmp_path, "grading=null", source="Ward 7")
    run.book.mkdir()
    run.cases_file("segmentation").unlink()
    with pytest.raises(JobError, match=r"(?s)cohort\.py failed.*FileNotFoundError.*cases\.csv") as failure:
        build_book(run)
    assert len(str(failure.value).splitlines()) == 3
    assert not run.book.exists()


def test_chapters_do_not_import_torch():
    chapters = "".join(path.read_text("utf-8") for path in (PROJECT / "book").glob("*.py"))
    imports = "\n".join(re.findall(r"(?m)^from synovia\S* import [\w, ]+$", chapters))
    subprocess.run(
        [sys.executable, "-c", f"{imports}\nimport sys; assert 'torch' not in sys.modules"], check=True
    )
