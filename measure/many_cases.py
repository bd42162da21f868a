"""Memory and processor time at the papers' numbers of cases and at ten times those.

    python measure/many_cases.py [SCALE...]

The scans are small fields of noise, since only their number matters here. Each scale runs in a process of its
own, which also trains, so that one peak covers every stage. The book is not built.
"""

import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import SimpleITK as sitk
from PIL import Image

VOLUMES, VOLUME_PATIENTS, VIEWS, VIEW_PATIENTS = 102, 19, 1248, 312
VOLUME_SHAPE, VIEW_SHAPE = (8, 48, 48), (64, 64)
SETTINGS = [
    "segmentation={networks: [unet3d], width: 0.05, size: [8, 32, 32], epochs: 1, folds: 1, batch_size: 4}",
    "grading={backbones: [test_resnet], frozen_stages: 0, clean: false, epochs: 1, folds: 1, batch_size: 32}",
]


def write_sheets(folder: Path, scale: float) -> list[str]:
    """Write the scans, and return the changes that point a study at them."""
    rng, volumes, views = np.random.default_rng(0), [], []
    mask = np.zeros(VOLUME_SHAPE, np.uint8)
    mask[1:-1, 12:30, 12:36] = 1
    sitk.WriteImage(sitk.GetImageFromArray(mask), folder / "mask.nii")
    for number in range(round(scale * VOLUMES)):
        voxels = rng.integers(150, size=VOLUME_SHAPE, dtype=np.uint8) + 100 * mask
        sitk.WriteImage(sitk.GetImageFromArray(voxels), folder / f"{number}.nii")
        volumes.append((number % max(5, round(scale * VOLUME_PATIENTS)), f"{number}.nii", "mask.nii"))
    for number in range(round(scale * VIEWS)):
        Image.fromarray(rng.integers(256, size=VIEW_SHAPE, dtype=np.uint8)).save(folder / f"{number}.png")
        views.append((number % round(scale * VIEW_PATIENTS), f"{number}.png", rng.integers(4)))
    pd.DataFrame(volumes, columns=["patient", "image", "mask"]).to_csv(folder / "volumes.csv", index=False)
    pd.DataFrame(views, columns=["patient", "grey", "grade"]).to_csv(folder / "views.csv", index=False)
    return [f"segmentation.sheet={folder / 'volumes.csv'}", f"grading.sheet={folder / 'views.csv'}"]


@contextmanager
def measured(stage: str) -> Iterator[None]:
    started = time.process_time()
    yield
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"  {stage:24} {time.process_time() - started:7.1f} s   peak so far {peak:5.0f} MB", flush=True)


def measure(scale: float) -> None:
    print(f"{round(scale * VOLUMES)} volumes and {round(scale * VIEWS)} views")
    with measured("importing"):
        from synovia.grading.task import grading_task
        from synovia.pipeline import OF_A_STUDY, score_and_analyse
        from synovia.preparing import prepare_run
        from synovia.progress import console
        from synovia.segmentation.task import segmentation_task
        from synovia.study import load_study
        from synovia.training import train_fold
    console.quiet = True
    with TemporaryDirectory() as scratch:
        study = load_study("tiny", [*SETTINGS, *write_sheets(Path(scratch), scale)])
        with measured("preparing"):
            run = prepare_run(study, Path(scratch, "run"))
        for job, task in zip(run.study.jobs(), (segmentation_task, grading_task), strict=True):
            with measured(f"training, {job[0]}"):
                train_fold(run, *job, task)
        with measured("testing and analysing"):
            score_and_analyse(run, OF_A_STUDY)
        cached = sum(path.stat().st_size for path in run.cache.iterdir()) / 2**20
        print(f"  the prepared scans take {cached:.0f} MB on disk")


scales = sys.argv[1:] or ["1", "10"]
if len(scales) == 1:
    measure(float(scales[0]))
else:
    for each in scales:
        subprocess.run([sys.executable, __file__, each], check=True)
