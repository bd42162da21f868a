"""The explorer as a reader meets it: a file opened in Chromium, with no server and no network."""

from io import BytesIO

import pytest
from PIL import Image

AWKWARD = "</script><script>alert(1)</script><!--"
LEFT_AND_WIDTH = """(path) => {
    const { x, width } = path.getBBox();
    return [x, width].map((length) => length / path.ownerSVGElement.viewBox.baseVal.width);
}"""


@pytest.fixture
def visit(browser, read_chapter, tmp_path):
    with browser.new_context(offline=True, viewport={"width": 800, "height": 1200}) as context:
        tab, faults = context.new_page(), []
        for event in ("pageerror", "console", "requestfailed", "dialog"):
            tab.on(event, lambda fault: faults.append(fault))

        def open_chapter(run):
            path = tmp_path / "explore.html"
            path.write_text(f"<!doctype html><meta charset=utf-8>{read_chapter('explore', run)}", "utf-8")
            tab.goto(path.as_uri())
            return tab

        yield open_chapter
    assert faults == []


def choose(tab, **labels):
    for name, label in labels.items():
        tab.select_option(f"[name={name}]", label=label)


def listed(tab, column):
    return tab.locator(f".explorer-list [role=option] > :nth-child({column})").all_inner_texts()


def test_each_choice_lists_its_own_scores_worst_first(visit, make_run, tmp_path):
    run = make_run(tmp_path / "run", external_patients=2)
    tab = visit(run)
    assert tab.input_value("[name=model]") == "SwinDAF3D"
    choose(tab, model="3D UNet", fold="Fold 2")
    tested = run.test("segmentation", by_fold=True).query("model == 'unet3d' and fold == 2")
    assert listed(tab, 1) == list(tested.sort_values("scan_dice")["case"])
    assert list(map(float, listed(tab, 3))) == pytest.approx(sorted(tested["scan_dice"]), abs=6e-4)
    assert "0.660 at epoch 3" in tab.inner_text("[data-part=training]")
    assert tab.locator(".explorer-curves path").count() == 4

    choose(tab, set="Validation")
    assert set(listed(tab, 1)) == set(run.cases("segmentation").query("fold == 2")["case"])
    choose(tab, fold="All folds")
    assert set(listed(tab, 1)) == set(run.cases("segmentation").query("fold > 0")["case"])
    assert tab.locator(".explorer-curves path").count() == 8

    choose(tab, half="Grading from 0 to 3", set="External test")
    views = run.test("grading").query("split == 'external'").set_index("case").loc[listed(tab, 1)]
    assert listed(tab, 3) == [f"{view.predicted} for {view.grade}" for view in views.itertuples()]
    assert (views["grade"] - views["predicted"]).abs().is_monotonic_decreasing
    assert tab.locator(".explorer-grades .explorer-row").count() == 4


def test_the_keyboard_goes_through_cases_and_frames(visit, make_explored_run, tmp_path):
    run, case = make_explored_run(tmp_path / "run")
    tab = visit(run)
    tab.focus("[name=set]")
    tab.keyboard.press("Tab")
    for key, frame, grey in (("ArrowRight", 9, 200), ("ArrowRight", 9, 200), ("ArrowLeft", 5, 100)):
        tab.keyboard.press(key)
        assert tab.inner_text("output") == f"Frame {frame} of 9"
        shown = Image.open(BytesIO(tab.locator(".explorer-picture svg").screenshot())).convert("L")
        assert shown.getpixel((shown.width // 2, shown.height // 8)) == pytest.approx(grey, abs=3)

    tab.keyboard.press("ArrowDown")
    second = listed(tab, 1)[1]
    assert tab.inner_text("[data-part=case]").startswith(second)
    assert "a few cases only" in tab.inner_text(".explorer-picture")
    choose(tab, model="3D UNet")
    assert tab.inner_text("[data-part=case]").startswith(second)

    choose(tab, model="SwinDAF3D")
    tab.check("[name=pictured]")
    assert listed(tab, 1) == [f"{case} ▣"]
    tab.hover(".explorer-picture")
    tab.mouse.wheel(0, -100)
    tab.get_by_text("Frame 1 of 9").wait_for()


@pytest.mark.parametrize("width", [800, 340])
def test_outlines_and_scale_are_true_at_any_width(visit, make_explored_run, tmp_path, width):
    tab = visit(make_explored_run(tmp_path / "run")[0])
    tab.set_viewport_size({"width": width, "height": 1200})
    choose(tab, fold="Fold 1")
    frame, bar = (tab.locator(part).bounding_box() for part in (".explorer-picture svg", ".explorer-scale"))
    assert frame["height"] / frame["width"] == pytest.approx(0.5, abs=0.01)
    assert tab.inner_text(".explorer-scale") == "5 mm"
    assert bar["width"] / frame["width"] == pytest.approx(5 / 20, abs=0.01)
    assert tab.eval_on_selector("path.reference", LEFT_AND_WIDTH) == [4 / 16, 8 / 16]
    assert tab.eval_on_selector("path.predicted", LEFT_AND_WIDTH) == [6 / 16, 8 / 16]
    assert tab.evaluate("document.documentElement.scrollWidth") == width
    tab.uncheck("[name=predicted]")
    assert tab.locator("path.predicted").count() == 0


def test_a_bare_study_of_users_scans_gets_curves_and_scores(visit, make_explored_run, tmp_path):
    changes = ["grading=null", "segmentation.folds=1", "segmentation.networks=swindaf3d"]
    run, _ = make_explored_run(tmp_path / "run", *changes, source=AWKWARD, test_patients=1)
    history = run.fold("segmentation", "swindaf3d", 1).history
    history.write_text("epoch,train_loss,validation_loss,train_score,validation_score,kept\n1,1,inf,,,True\n")
    tab = visit(run)
    assert len(listed(tab, 1)) == 3
    assert "undefined at epoch 1" in tab.inner_text("[data-part=training]")
    assert tab.locator("[name=fold] option").all_inner_texts() == ["Fold 1"]
    assert AWKWARD in tab.inner_text("[data-part=credit]")
    assert "show_scans: true" in tab.inner_text("body")
    assert "data:image" not in tab.content()


@pytest.mark.parametrize("width", [800, 340])
def test_a_views_probabilities_share_one_scale(visit, make_run, tmp_path, width):
    tab = visit(make_run(tmp_path / "run", "segmentation=null"))
    tab.set_viewport_size({"width": width, "height": 1200})
    tab.add_style_tag(content=".explorer-grades { font-family: monospace }")  # wide on any machine
    bars = [bar.bounding_box() for bar in tab.locator(".explorer-grades .explorer-bar").all()]
    assert len(bars) == 4
    assert len({(bar["x"], bar["width"]) for bar in bars}) == 1


def test_a_view_without_a_scale_says_so(visit, make_run, tmp_path):
    tab = visit(make_run(tmp_path / "run", "segmentation=null"))
    choose(tab, set="Validation")
    assert "no scale is known" in tab.inner_text(".explorer-picture")
    assert tab.locator(".explorer-scale").count() == 0
