import numpy as np
import pandas as pd
from PIL import Image

from synovia.phantom import write_views
from synovia.phantom.shortcuts import METADATA, best_band_dice, shortcut_kappas
from synovia.phantom.volumes import Sweep, render_sweep


def test_a_band_finds_a_plain_dark_block():
    mask = np.zeros((8, 16, 16), bool)
    mask[2:6, 4:10, 4:12] = True
    assert best_band_dice(Sweep(np.where(mask, 40, 120).astype(np.uint8), mask, (1, 1, 1), "MCP")) == 1


def test_no_band_of_grey_levels_finds_the_recess():
    sweeps = [render_sweep(patient, 0, size=(12, 64, 64), seed=0) for patient in range(12)]
    assert np.mean([best_band_dice(sweep) for sweep in sweeps]) < 0.5


def test_planted_shortcuts_are_found(tmp_path):
    grades = np.arange(40) % 4
    for grade in range(4):
        Image.new("L", (8, 8), 50 * grade).save(tmp_path / f"{grade}.png")
    rows = pd.DataFrame(
        dict.fromkeys(METADATA, "same") | {"patient": range(40), "grade": grades, "doppler": ""}
    )
    rows.assign(grey=[f"{grade}.png" for grade in grades], age=40 + grades).to_csv(tmp_path / "images.csv")
    assert shortcut_kappas(tmp_path / "images.csv") == {"grey levels": 1, "metadata": 1}


def test_neither_grey_levels_nor_metadata_give_the_grade(tmp_path):
    kappas = shortcut_kappas(write_views(tmp_path, patients=80, count=160, seed=0))
    assert max(kappas.values()) < 0.3
