"""Grade views with a run's folds, and save the held-out ones' predictions."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
import pandas as pd
import torch
from torch.utils.data import default_collate

from synovia.devices import choose_device, mixed_precision
from synovia.grading.metrics import PROBABILITIES, prediction_table
from synovia.grading.model import build_grader
from synovia.grading.views import Views
from synovia.runs import Run, write_table
from synovia.training import load_weights

BATCH_SIZE = 16


class FoldGraders:
    """Every fold's weights for one model."""

    def __init__(self, run: Run, model: str) -> None:
        self.device = choose_device()
        self.networks = [
            load_weights(build_grader(run, model, "random"), run.fold("grading", model, fold), self.device)
            for fold in run.study.folds("grading", model)
        ]

    def probabilities(self, views: Iterable[Sequence[np.ndarray | torch.Tensor]]) -> np.ndarray:
        """Map prepared views, of which only a batch is held at once, to (folds, views, 4)."""
        views, batches = iter(views), [np.empty((len(self.networks), 0, len(PROBABILITIES)), np.float32)]
        while batch := list(islice(views, BATCH_SIZE)):
            inputs = [tensor.to(self.device) for tensor in default_collate(batch)]
            with torch.inference_mode(), mixed_precision(self.device):
                logits = torch.stack([network(*inputs) for network in self.networks])
            batches.append(logits.float().softmax(dim=2).cpu().numpy())
        return np.concatenate(batches, axis=1)


def score_test_set(run: Run, model: str) -> None:
    """Save predictions for the held-out views, from the folds' average (fold 0) and from each fold."""
    cases = run.cases_for("grading", model).query("split != 'development'")
    by_fold = FoldGraders(run, model).probabilities(map(Views(run, model, cases).inputs, range(len(cases))))
    tables = [
        prediction_table(probabilities).assign(case=cases["case"].to_numpy(), fold=fold)
        for fold, probabilities in enumerate([by_fold.mean(axis=0), *by_fold])
    ]
    write_table(pd.concat(tables), run.test_file("grading", model))
