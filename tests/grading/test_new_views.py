from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from synovia.grading.new_views import _list_views, _prepare


@pytest.mark.parametrize("clean", [True, False])
def test_a_blank_picture_and_a_folder_get_no_grade(tmp_path, clean):
    Image.new("RGB", (90, 60), "navy").save(tmp_path / "blank.png")
    Image.fromarray(np.random.default_rng(0).integers(99, size=(60, 90), dtype="u1")).save(tmp_path / "a.png")
    run = SimpleNamespace(study=SimpleNamespace(grading_settings=SimpleNamespace(size=64, clean=clean)))
    problems = []
    _, files = _list_views([tmp_path / "blank.png", tmp_path / "a.png", tmp_path], None, {}, problems)
    assert list(_prepare(run, files, problems)) == [3]
    assert ("is blank" in problems[0], "is a folder" in problems[1]) == (True, True)
