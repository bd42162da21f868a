"""Grade views with a run's folds, and save the held-out ones' predictions."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.utils.data import default_collate

from synovia.devices import choose_device, mixed_precision
from synovia.grading.attentive import shared_part
from synovia.grading.confidence import Confidence
from synovia.grading.explanations import explain
from synovia.grading.linked import LinkedGrader
from synovia.grading.metrics import PROBABILITIES, prediction_table
from synovia.grading.model import build_grader
from synovia.grading.novelty import texture
from synovia.grading.views import Views
from synovia.runs import Run, write_table
from synovia.training import load_weights

BATCH_SIZE = 16

View = Sequence[np.ndarray | Tensor]  # the arguments of Grader.forward, without the batch's axis


class FoldGraders:
    """Every fold's weights for one model. Only a batch of views is held at once."""

    def __init__(self, run: Run, model: str) -> None:
        self.device = choose_device()
        self.networks = [build_grader(run, model, "random") for _ in run.study.folds("grading", model)]
        for fold, network in enumerate(self.networks, start=1):
            load_weights(network, run.fold("grading", model, fold), self.device).requires_grad_(False)
        # Maps and textures are of the part that reads the pictures.
        self.graders: list[Any] = [
            each.grader if isinstance(each, LinkedGrader) else each for each in self.networks
        ]
        self.shared = shared_part(self.graders)

    def probabilities(self, views: Iterable[View]) -> np.ndarray:
        """Map prepared views to (folds, views, 4)."""
        batches = [np.empty((len(self.networks), 0, len(PROBABILITIES)), np.float32)]
        for batch in self._batches(views):
            inputs = self.shared(batch)
            if isinstance(self.networks[0], LinkedGrader):
                inputs.append(self.networks[0].sketch(*batch[:2]))
            with torch.no_grad(), mixed_precision(self.device):
                logits = torch.stack([network(*inputs) for network in self.networks])
            batches.append(logits.float().softmax(dim=2).cpu().numpy())
        return np.concatenate(batches, axis=1)

    def textures(self, views: Iterable[View]) -> np.ndarray:
        """Describe the grey-scale pictures (views, F). Folds hardly differ this early, so one will do."""
        return torch.cat([texture(self.graders[0], grey) for grey, *_ in self._batches(views)]).cpu().numpy()

    def explain(self, views: Iterable[View], grades: Iterable[int]) -> Iterator[np.ndarray]:
        """For each view, the folds' mean map (2, size, size) of the evidence for its grade."""
        graded = ([*view, torch.tensor(int(grade))] for view, grade in zip(views, grades, strict=True))
        for *inputs, wanted in self._batches(graded):
            shared = self.shared(inputs)
            maps = torch.stack([explain(grader, shared, wanted) for grader in self.graders])
            yield from maps.mean(dim=0).cpu().numpy()

    def _batches(self, views: Iterable[View]) -> Iterator[list[Tensor]]:
        views = iter(views)
        while batch := list(islice(views, BATCH_SIZE)):
            yield [tensor.to(self.device) for tensor in default_collate(batch)]


def score_test_set(run: Run, model: str) -> None:
    """Save predictions for the held-out views, from the folds' average (fold 0) and from each fold.

    A model that ``synovia grade`` might use is calibrated first, and its average says when to doubt it.
    """
    graders, path = FoldGraders(run, model), run.confidence_file("grading", model)
    if model in run.candidates("grading") and not run.trained_on:
        development = run.cases("grading").query("split == 'development'")
        textures = graders.textures(Views(run, model, development).inputs(i) for i in range(len(development)))
        validation = run.validation("grading").loc[lambda rows: rows["model"] == model]
        Confidence.fit(validation, textures, development["patient"].to_numpy()).save(path)

    cases = run.cases_for("grading", model).query("split != 'development'")
    views = partial(map, Views(run, model, cases).inputs, range(len(cases)))
    by_fold = graders.probabilities(views())
    tables = [prediction_table(probabilities) for probabilities in [by_fold.mean(axis=0), *by_fold]]
    if confidence := Confidence.load(path):
        predicted = tables[0]["predicted"].to_numpy()
        tables[0] = tables[0].join(confidence.assess(by_fold, predicted, graders.textures(views())))
    tables = [table.assign(case=cases["case"].to_numpy(), fold=fold) for fold, table in enumerate(tables)]
    write_table(pd.concat(tables), run.test_file("grading", model))
