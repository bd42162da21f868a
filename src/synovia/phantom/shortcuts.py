"""Checks that the phantoms have true speckle, and that their tasks cannot be solved without anatomy."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from scipy import ndimage
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from synovia.phantom.bmode import speckle_envelope
from synovia.phantom.fields import Array
from synovia.phantom.volumes import FREQUENCY_MHZ, Sweep

RAYLEIGH_RATIO = float(np.sqrt(np.pi / (4 - np.pi)))
SMOOTHING_MM = (0.15, 0.3, 0.6)
METADATA = ["joint", "diagnosis", "vendor", "frequency_mhz", "plane", "age", "sex"]


def uniform_speckle(seed: int) -> Array:
    """The uncompressed envelope (frames, rows, columns) of tissue that is the same throughout."""
    tissue = np.ones((24, 128, 128), np.float32)
    envelope = speckle_envelope(np.random.default_rng(seed), tissue, (0.22, 0.05, 0.09), FREQUENCY_MHZ)
    return envelope[4:-4, 4:-4, 4:-4]  # at the edges, part of the pulse lies outside the tissue


def best_band_dice(sweep: Sweep) -> float:
    """The Dice of the best smoothing and band of grey levels, both chosen with the answer in hand."""
    best = 0.0
    for smoothing in SMOOTHING_MM:
        smooth = ndimage.gaussian_filter(
            sweep.voxels, smoothing / np.array(sweep.spacing_mm), output=np.float32
        )
        levels = smooth.round().astype(np.uint8)
        # Voxels below each level, so that a difference of two entries counts a band.
        hits, chosen = (
            np.r_[0, np.bincount(part, minlength=256).cumsum()]
            for part in (levels[sweep.mask], levels.ravel())
        )
        low, high = np.triu_indices(257, 1)
        dice = 2 * (hits[high] - hits[low]) / (chosen[high] - chosen[low] + hits[-1])
        best = max(best, float(dice.max()))
    return best


def _held_out_kappa(features: ArrayLike, grades: NDArray[np.integer], patients: ArrayLike) -> float:
    """The better quadratic κ of a linear model and a forest, on patients that they did not see."""
    forest = RandomForestRegressor(30, min_samples_leaf=3, max_features=0.5, random_state=0)
    kappas = []
    for model in (make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 3, 6))), forest):
        scores = cross_val_predict(model, features, grades, groups=patients, cv=GroupKFold(5))
        # Rounding a timid score would give a low κ by default, so grades go by rank, in their true shares.
        predicted = np.sort(grades)[scores.argsort().argsort()]
        kappas.append(cohen_kappa_score(grades, predicted, labels=range(4), weights="quadratic"))
    return float(max(kappas))


def shortcut_kappas(sheet: Path) -> dict[str, float]:
    """How well the grades in a sheet of views follow from grey levels alone, and from metadata alone."""
    rows = pd.read_csv(sheet)
    pictures = (np.asarray(Image.open(sheet.parent / name)) for name in rows["grey"])
    quantiles = [np.quantile(picture, np.linspace(0.05, 0.99, 20)) for picture in pictures]
    metadata = pd.get_dummies(rows[METADATA]).assign(has_doppler=rows["doppler"].notna())
    return {
        name: _held_out_kappa(np.array(features, float), rows["grade"].to_numpy(), rows["patient"])
        for name, features in (("grey levels", quantiles), ("metadata", metadata))
    }
