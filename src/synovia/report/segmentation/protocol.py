"""What this run did to its volumes, step by step, beside what the paper did."""

import pandas as pd

from synovia.report.cohort import Cohort
from synovia.report.style import SPLITS, counted

FLIPS = {"lateral": "side to side", "axial": "top to bottom", "elevation": "along the sweep"}


def protocol_table(cohort: Cohort) -> pd.DataFrame:
    settings = cohort.run.study.segmentation_settings
    crop = "None: the whole volume is used"
    if settings.crop:
        crop = "The central {:.0%} of frames, {:.0%} of rows and {:.0%} of columns".format(*settings.crop)
    flips = f"Flips ({', '.join(FLIPS[axis] for axis in settings.flips)})" if settings.flips else "No flips"
    folds = f"{settings.folds} folds" if settings.folds > 1 else "One training and validation split"
    rows = [
        ("Centre crop", crop, "Around the joint; its size is not given"),
        ("Resize", "{} frames of {} × {}".format(*settings.size), "64 frames of 256 × 256"),
        (
            "Augmentation",
            f"{flips}; turns; brightness and contrast; blur; noise",
            f"Flips ({FLIPS['lateral']}, {FLIPS['axial']}) and the same other four",
        ),
        (
            "Validation",
            f"{folds}, over {cohort.size(cohort.splits[SPLITS['development']])}",
            "6 folds, over 72 volumes",
        ),
        ("Training", f"Up to {counted(settings.epochs, 'epoch')}", "50 epochs"),
        ("Test set", cohort.size(cohort.splits[SPLITS["test"]]), "30 volumes"),
        (
            "Model tested",
            "The average of the folds" if settings.folds > 1 else "The one that was trained",
            "The best fold's",
        ),
    ]
    return pd.DataFrame(rows, columns=["Step", "This run", "The paper (quoted)"])
