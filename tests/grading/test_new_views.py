from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from synovia import InputError
from synovia.grading.new_views import _list_views, _prepare


@pytest.mark.parametrize("clean", [True, False])
def test_a_blank_picture_gets_no_grade(tmp_path, clean):
    Image.new("RGB", (90, 60), "navy").save(tmp_path / "blank.png")
    Image.fromarray(np.random.default_rng(0).integers(99, size=(60, 90), dtype="u1")).save(tmp_path / "a.png")
    run = SimpleNamespace(study=SimpleNamespace(grading_settings=SimpleNamespace(size=64, clean=clean)))
    problems = []
    _, files = _list_views([tmp_path / "blank.png", tmp_path / "a.png"], None, {}, problems)
    assert list(_prepare(run, files, problems)) == [3]
    assert ["is blank" in problem for problem in problems] == [True]


def test_a_folder_is_refused_with_what_to_type_instead(tmp_path):
    with pytest.raises(InputError, match=r"is a folder.*\*\.png"):
        _list_views([tmp_path], None, {}, [])


@pytest.mark.parametrize("headings", ["b-mode image,PD", "Grey,PD", "B-mode image,doppler", "grey,doppler"])
def test_a_sheet_may_have_the_studys_headings_or_the_standard_ones(tmp_path, headings):
    for name in "a.png", "b.png":
        (tmp_path / name).touch()
    (tmp_path / "new.csv").write_text(f"Next week's list\n\n{headings}\na.png,b.png")
    _, files = _list_views([tmp_path / "new.csv"], None, {"grey": "B-mode image", "doppler": "PD"}, [])
    assert [path.name for path in files.loc[4, ["grey", "doppler"]]] == ["a.png", "b.png"]


def test_a_sheet_with_neither_heading_is_told_both(tmp_path):
    (tmp_path / "new.csv").write_text("Picture\na.png")
    with pytest.raises(InputError, match="headed 'grey' or 'B-mode image'"):
        _list_views([tmp_path / "new.csv"], None, {"grey": "B-mode image"}, [])
