import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

from synovia.data.images import Picture
from synovia.data.sheets import write_sheet
from synovia.errors import InputError
from synovia.grading.readers import write_reading_pages
from synovia.runs import write_table


@pytest.fixture
def order(embedded, recognise):
    return lambda page: [recognise(case["pictures"][0]["source"]) for case in embedded(page, "case")]


def replace_grey(run, path):
    write_sheet(run.files("grading").assign(grey_file=path, doppler_file=None), run.splits_file("grading"))


def test_a_picture_that_changed_after_training_is_not_shown(run, tmp_path):
    write_sheet(run.files("grading").assign(grey_sha256="another"), run.splits_file("grading"))
    with pytest.raises(InputError, match="has changed since"):
        write_reading_pages(run, tmp_path / "out", juniors=["Ana"], seniors=[])


def test_each_list_has_the_internal_test_views_in_its_own_order(run, tmp_path, order, embedded):
    pages = write_reading_pages(run, tmp_path / "out", juniors=["Ana", "Bo"], seniors=["Cy"])
    assert [page.stem for page in pages] == [
        *(
            f"{reader}_{session}"
            for reader in ("Junior-1_Ana", "Junior-2_Bo")
            for session in ("1-unassisted", "2-assisted")
        ),
        "Senior-1_Cy_1-unassisted",
    ]
    test = run.cases("grading").query("split == 'test'")["case"].tolist()
    orders = [order(page) for page in pages]
    assert all(sorted(cases) == test for cases in orders)
    assert len({tuple(cases) for cases in [*orders, test]}) == 6
    assert len({case["token"] for page in pages for case in embedded(page, "case")}) == 5 * len(test)


def test_no_label_reaches_a_page_and_no_prediction_the_unassisted_one(run, tmp_path):
    def sources():
        pages = write_reading_pages(run, tmp_path / "out", juniors=["Ana"], seniors=[], overwrite=True)
        return [page.read_text("utf-8") for page in pages]

    unassisted, assisted = sources()
    write_table(
        run.cases("grading").assign(grade=lambda cases: 3 - cases["grade"]), run.cases_file("grading")
    )
    assert sources() == [unassisted, assisted]

    test_file = run.test_file("grading", "swin_t")
    write_table(pd.read_csv(test_file).assign(predicted=0, p0=1, p1=0, p2=0, p3=0), test_file)
    later = sources()
    assert later[0] == unassisted
    assert later[1] != assisted
    for source in (unassisted, assisted):
        assert not re.search(r"Surname|\b[GP]0\d\d\b|swin|https?:", re.sub(r'base64,[^"]+', "", source))


def test_a_page_shows_the_pixels_and_the_suggestion_of_each_case(run, tmp_path, embedded, recognise, decode):
    _, page = write_reading_pages(run, tmp_path / "out", juniors=["Ana"], seniors=[])
    model, files = run.test("grading").set_index("case"), run.files("grading").set_index("case")
    for case in embedded(page, "case"):
        code = recognise(case["pictures"][0]["source"])
        grade = model.loc[code, "predicted"]
        assert case["hint"] == {"grade": grade, "confidence": round(model.loc[code, f"p{grade}"], 2)}
        for picture, path in zip(case["pictures"], files.loc[code].dropna(), strict=True):
            shown = decode(picture["source"])
            assert np.array_equal(shown.convert("RGB"), Image.open(path).convert("RGB"))
            assert not {"exif", "xmp", "icc_profile", "Patient"} & set(shown.info)


def test_a_name_on_the_scanner_screen_is_cropped_away(run, tmp_path, embedded, decode):
    screen = Image.new("L", (400, 300))
    screen.paste(Image.fromarray(np.random.default_rng(0).integers(40, 200, (200, 300), np.uint8)), (50, 70))
    ImageDraw.Draw(screen).text((60, 10), "SURNAME 1961-04-02", 255)
    screen.save(tmp_path / "screen.png")
    replace_grey(run, tmp_path / "screen.png")
    [page] = write_reading_pages(run, tmp_path / "out", juniors=[], seniors=["Cy"], cases=1)
    shown = decode(embedded(page, "case")[0]["pictures"][0]["source"])
    assert shown.size == pytest.approx((300, 200), abs=4)
    assert np.max(shown) < 200


def test_oblong_pixels_keep_their_true_proportions(run, tmp_path, embedded, monkeypatch):
    pixels = np.random.default_rng(0).integers(40, 200, (48, 64), np.uint8)
    monkeypatch.setattr("synovia.grading.readers.pages.read_image", lambda _: Picture(pixels, aspect=1 / 3))
    [page] = write_reading_pages(run, tmp_path / "out", juniors=[], seniors=["Cy"], cases=1)
    assert embedded(page, "case")[0]["pictures"][0]["ratio"] == pytest.approx(
        64 / 16
    )  # even with no spacing in mm


def test_a_reader_who_joins_later_gets_the_same_sample(run, tmp_path, order):
    first, _ = write_reading_pages(run, tmp_path / "out", juniors=["Ana"], seniors=[], cases=5)
    later, _ = write_reading_pages(run, tmp_path / "out", juniors=["Bo"], seniors=[], cases=5)
    assert later.name.startswith("Junior-2_Bo")
    assert len(order(first)) == 5
    assert set(order(later)) == set(order(first))


def test_a_name_cannot_leave_the_folder(run, tmp_path):
    [page] = write_reading_pages(run, tmp_path / "out", juniors=[], seniors=["../Zoë: O'Neil"], cases=1)
    assert page == tmp_path / "out" / "Senior-1_Zoë-O-Neil_1-unassisted.html"


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"juniors": []}, "No reader is named"),
        ({"juniors": [" "]}, "is no name"),
        ({"juniors": ["Bo"], "seniors": ["bo"]}, "repeats another reader's name"),
        ({"juniors": ["ANA"]}, "already has pages as --junior 'Ana'"),
        ({"juniors": [], "seniors": ["Ana"]}, "already has pages as --junior 'Ana'"),
        ({"cases": 0}, "from 1 to 18"),
        ({"cases": 19}, "from 1 to 18"),
        ({}, "exists already"),
    ],
)
def test_a_bad_request_is_refused(run, tmp_path, request_, message):
    usual = {"juniors": ["Ana"], "seniors": [], "cases": 1}
    write_reading_pages(run, tmp_path / "out", **usual)
    with pytest.raises(InputError, match=message):
        write_reading_pages(run, tmp_path / "out", **usual | request_)


def test_a_moved_picture_is_named_and_nothing_is_written(run, tmp_path):
    replace_grey(run, tmp_path / "moved.png")
    with pytest.raises(InputError, match=r"moved\.png does not exist"):
        write_reading_pages(run, tmp_path / "out", juniors=["Ana"], seniors=[])
    assert not (tmp_path / "out").exists()
