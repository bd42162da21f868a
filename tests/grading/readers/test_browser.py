"""The pages as a reader meets them, in headless Chromium."""

import pandas as pd
import pytest

from synovia.grading.readers import add_readings, write_reading_pages

NAME = '=Zoë "Z", </script><b>'
STILL_CLOCK = "window.now = 0; performance.now = () => window.now;"
SET_HIDDEN = """(value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


@pytest.fixture
def tab(browser):
    with browser.new_context() as context:
        tab, errors = context.new_page(), []
        tab.on("pageerror", lambda error: errors.append(error))
        yield tab
    assert not errors


@pytest.fixture
def pages(run, tmp_path):
    return write_reading_pages(run, tmp_path / "out", juniors=[NAME], seniors=[])


def press(tab, *keys):
    for key in keys:
        tab.keyboard.press(key)


def save(tab, folder):
    with tab.expect_download() as download:
        tab.click("#save")
    path = folder / "back" / download.value.suggested_filename
    download.value.save_as(path)
    return path


def test_lists_read_to_the_end_feed_the_chapter(run, pages, tab, recognise, read_chapter, tmp_path):
    model = run.test("grading").query("split == 'test'").set_index("case")
    for path, column in zip(pages, ["grade", "predicted"], strict=True):
        tab.goto(path.as_uri())
        assert tab.inner_text("#reader") == NAME
        assert tab.inner_text("#position") == "0 of 18 graded"
        press(tab, "Space")
        for done in range(18):
            if done == 7:
                tab.reload()
                assert tab.inner_text("#position") == "7 of 18 graded"
                press(tab, "Space")
            source, text = tab.evaluate("[document.images[0].src, document.body.innerText]")
            grade = model.loc[recognise(source), column]
            assert (
                (f"The model says grade {grade}," in text) if column == "predicted" else "model" not in text
            )
            press(tab, str(grade))
        assert tab.is_visible("#finished")
        assert save(tab, tmp_path).name == f"{path.stem}.csv"

    # The reader knew every reference grade alone, and then copied the model.
    readings = add_readings(run, [tmp_path / "back"]).pivot(index="case", columns="session", values="given")
    assert readings["unassisted"].to_dict() == model["grade"].to_dict()
    assert readings["assisted"].to_dict() == model["predicted"].to_dict()
    wrong = (model["grade"] != model["predicted"]).sum()
    chapter = read_chapter("grading_readers", run)
    assert "quadratic κ is 1.000 alone" in chapter
    assert f"wrong in {wrong} of 18 assisted readings. Readers gave its wrong grade in {wrong} of" in chapter
    assert "Zoë" not in chapter


def test_slips_can_be_corrected_until_they_are_saved(pages, tab, tmp_path):
    tab.goto(pages[0].as_uri())
    press(tab, "3", "Space", "7", "Control+1")  # none of which is a grade
    for _ in range(3):  # a held key
        tab.keyboard.down("1")
    tab.keyboard.up("1")
    tab.dblclick("#grades [value='2']")
    press(tab, "ArrowLeft", "ArrowLeft", "0", "3")
    saved = pd.read_csv(save(tab, tmp_path))
    assert saved["grade"].tolist() == [0, 2, 3]
    assert set(saved["reader"]) == {f"'{NAME}"}
    press(tab, "Space", "ArrowLeft", "1")
    assert pd.read_csv(save(tab, tmp_path))["grade"].tolist() == [0, 2, 3, 1]


def test_the_clock_runs_only_while_a_view_is_on_show(pages, tab, tmp_path):
    def wait(seconds):
        tab.evaluate(f"window.now += {1000 * seconds}")

    tab.add_init_script(STILL_CLOCK)
    tab.goto(pages[0].as_uri())
    interruptions = [
        (lambda: press(tab, "Space"), lambda: press(tab, "Space")),
        (lambda: tab.evaluate(SET_HIDDEN, True), lambda: tab.evaluate(SET_HIDDEN, False)),
        (tab.reload, lambda: press(tab, "Space")),
    ]
    wait(500)
    press(tab, "Space")
    for leave, come_back in interruptions:
        wait(2)
        leave()
        wait(500)
        come_back()
    wait(1.5)
    press(tab, "1")
    wait(4)
    press(tab, "2")
    assert pd.read_csv(save(tab, tmp_path))["seconds"].tolist() == [7.5, 4]


def test_without_storage_the_page_says_so_and_still_saves(pages, tab, tmp_path):
    tab.goto(pages[0].as_uri())
    assert tab.is_hidden("#no-storage")
    tab.add_init_script("Object.defineProperty(window, 'localStorage', { get() { throw Error('denied'); } })")
    tab.reload()
    assert tab.is_visible("#no-storage")
    press(tab, "Space", "2", "0")
    assert pd.read_csv(save(tab, tmp_path))["grade"].tolist() == [2, 0]
