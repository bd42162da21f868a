"""What this run did to its volumes, step by step, beside what the paper did."""

import pandas as pd

from synovia.report.cohort import Cohort
from synovia.report.segmentation.sensitivity import SETTINGS
from synovia.report.style import SPLITS, counted, label, listed
from synovia.runs import Run
from synovia.settings import Segmentation

TASK = "Outlines, in a 3D scan, the structure that the reference masks show."
FLIPS = {"lateral": "side to side", "axial": "top to bottom", "elevation": "along the sweep"}
CHANGES = {
    "turn": "turns",
    "warp": "stretches and tilts",
    "gain": "changes of brightness and contrast",
    "blur": "blur",
    "noise": "noise",
}


def preparation(run: Run) -> list[str]:
    settings = run.study.segmentation_settings
    cropped = f"cropped to {_crop(settings)}, " if settings.crop else ""
    over = "its field of view" if settings.normalise == "field" else "all of its voxels"
    return [
        f"Each volume was {cropped}{_grid(settings)}, and standardised (mean 0, SD 1) over {over}.",
        f"Training used {_patches(settings)}, and prediction slid a window over the volume."
        if settings.patch
        else "",
        "Each prediction averaged two passes, the second with the volume moved by one voxel along each axis."
        * settings.test_shift,
    ]


def models(run: Run) -> list[str]:
    settings = run.study.segmentation_settings
    width = f", with channels scaled by {settings.width:g}" * (settings.width != 1)
    deep = [label(network) for network in settings.networks if "daf3d" in network]
    sweeps = [SETTINGS[name] for name in run.study.experiments("segmentation")]
    first_fold = ", on the first fold only" * (settings.experiment_folds == "first" and settings.folds > 1)
    return [
        "A 2D UNet++, trained on the development patients' drawn frames, filled in the frames between them."
        * (run.table("segmentation", "densifying") is not None),
        f"We trained {listed(map(label, settings.networks))} from random weights{width}.",
        "The loss was the sum of Dice loss and cross-entropy"
        + (f", with deep supervision for {listed(deep)}." if deep else "."),
        f"Further trainings varied the {listed(sweeps)} of SwinDAF3D{first_fold}." if sweeps else "",
    ]


def augmentation(run: Run) -> str:
    changes = _changes(run.study.segmentation_settings)
    return f"Volumes were augmented at random: {'; '.join(changes)}." if changes else "Nothing was augmented."


def scoring(run: Run) -> list[str]:
    return [
        "The main score was Dice on each scan's own grid, averaged within each patient and then over "
        "patients, with a 95% t-interval.",
        "Networks were compared by paired t-tests over patients, with Bonferroni's correction."
        * (len(run.compared("segmentation")) > 1),
    ]


def protocol_table(cohort: Cohort) -> pd.DataFrame:
    settings = cohort.run.study.segmentation_settings
    folds = f"{settings.folds} folds" if settings.folds > 1 else "One training and validation split"
    rows = [
        ("Centre crop", _crop(settings).capitalize(), "Around the joint; its size is not given"),
        ("Grid", _grid(settings).capitalize(), "Resized to 64 frames of 256 × 256"),
        ("Trained on", _patches(settings).capitalize(), "Whole volumes"),
        (
            "Augmentation",
            "; ".join(_changes(settings)).capitalize() or "None",
            f"Flips ({FLIPS['lateral']}, {FLIPS['axial']}); turns; {CHANGES['gain']}; blur; noise",
        ),
        (
            "Validation",
            f"{folds}, over {cohort.size(cohort.splits[SPLITS['development']])}",
            "6 folds, over 72 volumes",
        ),
        ("Training", "Up to " * bool(settings.patience) + counted(settings.epochs, "epoch"), "50 epochs"),
        ("Test set", cohort.size(cohort.splits[SPLITS["test"]]), "30 volumes"),
        (
            "Model tested",
            "The average of the folds" if settings.folds > 1 else "The one that was trained",
            "The best fold's",
        ),
    ]
    return pd.DataFrame(rows, columns=["Step", "This run", "The paper (quoted)"])


def _crop(settings: Segmentation) -> str:
    if not settings.crop:
        return "none: the whole volume is used"
    return "the central {:.0%} of frames, {:.0%} of rows and {:.0%} of columns".format(*settings.crop)


def _grid(settings: Segmentation) -> str:
    size = "{} frames of {} × {}".format(*settings.size)
    if not any(settings.voxel_mm):
        return f"resized to {size}"
    axes = zip(settings.voxel_mm, ["frames", "rows", "columns"], strict=True)
    steps = listed(f"{step:.3g} mm between {axis}" for step, axis in axes if step)
    return f"resampled to {steps} (typically {size})"


def _patches(settings: Segmentation) -> str:
    return "patches of {} × {} × {} voxels".format(*settings.patch) if settings.patch else "whole volumes"


def _changes(settings: Segmentation) -> list[str]:
    flips = [f"flips ({', '.join(FLIPS[axis] for axis in settings.flips)})"] * bool(settings.flips)
    return [*flips, *(CHANGES[change] for change in settings.augment)]
