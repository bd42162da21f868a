"""Remake tests/tiny_run, a run folder of the current format: python tests/make_tiny_run.py"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from synovia.pipeline import train_and_test
from synovia.study import load_study

FOLDER = Path(__file__).with_name("tiny_run")
SMALLEST = [
    "segmentation={networks: [unet3d], width: 0.03, folds: 1}",
    "grading={backbones: [test_resnet], frozen_stages: 0, folds: 1}",
]
# These are large, or hold this machine's paths.
LEFT_OUT = ["cache", "phantoms", "review", "splits.csv", "*.ipynb", "*.lock"]

with TemporaryDirectory() as scratch:
    run = train_and_test(load_study("tiny", SMALLEST), Path(scratch))
    run.fold("grading", "test_resnet", 1).weights.unlink()  # even the smallest backbone weighs over 1 MB
    shutil.rmtree(FOLDER, ignore_errors=True)
    shutil.copytree(run.path, FOLDER, ignore=shutil.ignore_patterns(*LEFT_OUT))
