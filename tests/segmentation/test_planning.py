from math import prod

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk

from synovia.preparing import prepare_run
from synovia.runs import Layout
from synovia.segmentation.cohort import read_cohort
from synovia.segmentation.new_scans import ScanBatch
from synovia.segmentation.planning import GRID_VOXELS, PATCH_VOXELS, Survey, plan
from synovia.segmentation.prediction import save_outlines, score_test_set
from synovia.segmentation.task import segmentation_task
from synovia.study import load_study
from synovia.training import train_fold

AUTO = ["size", "voxel_mm", "patch", "levels", "normalise", "epochs"]


def planned(shapes, steps, blank=0.0, scans=100, **fixed):
    auto = [name for name in AUTO if name not in fixed]
    settings = load_study("paper").segmentation.model_copy(update={"auto": auto} | fixed)
    return plan([Survey(shape, np.array(steps, float), blank) for shape in shapes], settings, scans)


def test_small_scans_keep_their_spacing():
    # 200 million voxels, over 100 patches of 49,152, are 40.7 epochs.
    assert planned([(36, 50, 35), (30, 48, 33), (41, 55, 39)], (1, 1, 1)) == {
        "size": (36, 50, 35),
        "voxel_mm": (1, 1, 1),
        "patch": (32, 48, 32),
        "levels": 3,
        "normalise": "scan",
        "epochs": 41,
    }


def test_large_scans_lose_their_finest_steps_first_and_keep_their_extent():
    shape, steps = (1083, 277, 116), (0.02, 0.05, 0.3)
    chosen = planned([shape], steps, blank=0.4)
    assert 0.97 * GRID_VOXELS < prod(chosen["size"]) < 1.01 * GRID_VOXELS
    assert 0.85 * PATCH_VOXELS < prod(chosen["patch"]) <= PATCH_VOXELS
    assert chosen["voxel_mm"] == pytest.approx((0.091, 0.091, 0.3), rel=0.02)
    assert np.multiply(chosen["size"], chosen["voxel_mm"]) == pytest.approx(np.multiply(shape, steps), 0.01)
    assert chosen["normalise"] == "field"


def test_an_unmeasured_axis_takes_the_median_length():
    chosen = planned([(20, 64, 64), (30, 64, 64), (90, 64, 64)], (None, 0.2, 0.1))
    assert (chosen["size"], chosen["voxel_mm"]) == ((30, 64, 64), (None, 0.2, 0.1))


def test_what_a_study_sets_is_kept_and_the_rest_follows():
    by_size = planned([(40, 80, 80)], (1, 1, 1), size=(20, 20, 40))
    assert ("size" in by_size, by_size["voxel_mm"], by_size["patch"]) == (False, (2, 4, 2), (16, 16, 40))
    assert planned([(40, 80, 80)], (1, 1, 1), voxel_mm=(2, 4, 2))["size"] == (20, 20, 40)


@pytest.fixture
def study(tmp_path):
    """Dark blocks in scans of several sizes. The test scans are many, and twice as large."""
    random, rows = np.random.default_rng(0), []
    for number in range(9):
        shape = (8, 28 + number, 16) if number < 4 else (16, 60, 32)
        mask = np.zeros(shape, np.uint8)
        mask[2:6, 3 * number : 3 * number + 10, 4:12] = 1
        for name, voxels in (("image", random.normal(0, 0.2, shape) - mask), ("mask", mask)):
            volume = sitk.GetImageFromArray(voxels)
            volume.SetSpacing((0.5, 0.5, 2))
            sitk.WriteImage(volume, tmp_path / f"{name}{number}.nrrd")
        split = "train" if number < 4 else "test"
        rows.append([f"P{number}", f"image{number}.nrrd", f"mask{number}.nrrd", split])
    pd.DataFrame(rows, columns=["patient", "image", "mask", "split"]).to_csv(tmp_path / "v.csv", index=False)
    changes = [
        f"segmentation.sheet={tmp_path}/v.csv",
        "segmentation={networks: [compact_unet], auto: [size, voxel_mm, levels], patch: [8, 16, 16]}",
        "segmentation={width: 0.4, folds: 2, epochs: 25, batch_size: 2, flips: [], augment: [gain]}",
        "segmentation={optimiser: muon, learning_rate: 0.03, schedule: linear, test_shift: true}",
    ]
    return load_study("paper", changes)


def test_held_out_scans_have_no_say(study, tmp_path):
    _, facts = read_cohort(study.segmentation.sheet, study.segmentation, 0, Layout(tmp_path))
    assert (facts["chosen"]["size"], facts["chosen"]["voxel_mm"]) == ((8, 30, 16), (2, 0.5, 0.5))


def test_patches_train_a_network_that_outlines_whole_scans_of_another_size(study, tmp_path):
    run = prepare_run(study, tmp_path / "run")
    for fold in (1, 2):
        train_fold(run, "segmentation", "compact_unet", fold, segmentation_task)
    score_test_set(run, "compact_unet")
    save_outlines(run)
    assert run.validation("segmentation")["dice"].min() > 0.8
    assert run.test("segmentation")["scan_dice"].min() > 0.6
    usual, large = ScanBatch(run, tmp_path / "out").segment([tmp_path / f"image{n}.nrrd" for n in (0, 8)])
    assert (usual["unfamiliar"], large["unfamiliar"]) == (0, 1)
    assert "its size in millimetres" in large["notes"]
