import pytest
import torch

from synovia.pipeline import train_and_test
from synovia.settings import HALVES
from synovia.study import load_study

pytestmark = pytest.mark.gpu

# The papers' networks, input sizes and batches, on a cohort that is quick to render.
SHORT = [
    "phantoms.volumes={patients: 6, count: 12}",
    "phantoms.views={patients: 60, count: 240}",
    "segmentation={epochs: 3, folds: 1, feature_sizes: [], windows: []}",
    "grading={epochs: 4, folds: 1, weights: random, ordinal_weights: []}",
]


def test_both_notebooks_train_at_the_papers_sizes(tmp_path):
    assert torch.cuda.is_available(), "This check needs a CUDA GPU."
    run = train_and_test(load_study("paper", SHORT), tmp_path)
    for half in HALVES:
        print(run.record["hardware"], run.history(half).to_string(), sep="\n")
        for _, curve in run.history(half).groupby("model"):
            assert curve["train_loss"].iloc[-1] < curve["train_loss"].iloc[0]
        assert run.test(half).filter(regex="dice|^p[0-3]$").notna().all(axis=None)
