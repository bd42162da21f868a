import re

import numpy as np
from matplotlib.path import Path

from synovia.report.explorer.pictures import STEPS_PER_PIXEL, outline_path


def test_the_answer_names_the_worst_case_and_the_folds_range(make_explored_run, read_chapter, tmp_path):
    run, case = make_explored_run(tmp_path)
    text = read_chapter("explore", run)
    dice = run.test("segmentation").query("model == 'swindaf3d'")["scan_dice"].min()
    assert f"On phantoms, the worst test volume for SwinDAF3D is {case} (Dice {dice:.3f})" in text
    assert "the validation Dice of SwinDAF3D runs from 0.690 to 0.710" in text
    assert "This run has no" not in text


def test_a_run_without_frames_says_so(make_run, read_chapter, tmp_path):
    assert "This run has no saved frames" in read_chapter("explore", make_run(tmp_path / "volumes"))
    views = read_chapter("explore", make_run(tmp_path / "views", "segmentation=null"))
    assert "This run has no" not in views
    assert "data:image/jpeg" in views


def test_an_outline_encloses_the_pixels_of_its_mask():
    rows, columns = np.mgrid[:24, :32]
    centres = STEPS_PER_PIXEL * (np.column_stack([columns.ravel(), rows.ravel()]) + 0.5)
    rng = np.random.default_rng(0)
    for _ in range(30):  # rings, with a hole, and often cut by the picture's edge
        distance = np.hypot(rows - rng.uniform(0, 24), columns - rng.uniform(0, 32))
        mask, inside = (distance > 3) & (distance < rng.uniform(7, 14)), np.zeros(len(centres), bool)
        for loop in outline_path(mask).split("z")[:-1]:
            corners = np.array(re.findall(r"-?\d+", loop), int).reshape(-1, 2).cumsum(axis=0)
            inside ^= Path(corners).contains_points(centres)
        assert np.array_equal(inside, mask.ravel())
    assert outline_path(np.zeros((4, 4), bool)) == ""
