"""What the training loop needs to know about grading."""

from collections.abc import Callable
from functools import partial
from math import ceil

import numpy as np
import pandas as pd
import torch

from synovia.data.cohorts import load_prepared
from synovia.devices import choose_device
from synovia.grading.attentive import AttentiveGrader
from synovia.grading.linked import LinkedGrader
from synovia.grading.losses import class_weights, grading_loss
from synovia.grading.metrics import prediction_table, quadratic_kappa
from synovia.grading.model import build_grader
from synovia.grading.views import CellViews, SketchedViews, Views
from synovia.runs import Run
from synovia.training import Task
from synovia.variants import Variant

MOST_SAMPLED = 128  # views, which settle a mean and a spread


def grading_task(run: Run, model: str, training: pd.DataFrame, validation: pd.DataFrame) -> Task:
    settings = run.study.grading_settings.model_copy(update=Variant.parse(model).changes)
    network = build_grader(run, model, settings.weights)
    views: Callable[..., Views] = Views
    grader = network.grader if isinstance(network, LinkedGrader) else network
    if isinstance(grader, AttentiveGrader):
        views = partial(CellViews, grader.to(choose_device()))
        views(run, model, pd.concat([training, validation]))  # describes them all, under one count
        grader.standardise_like(_sample_cells(views(run, model, training)).to(choose_device()))
    validation_set: Views | SketchedViews = views(run, model, validation)
    if isinstance(network, LinkedGrader):
        _fit_outlines(network, run, model, training)
        validation_set = SketchedViews(views(run, model, validation), _sketches(network, run, validation))
    weights = class_weights(training["grade"].to_numpy()).to(choose_device())
    return Task(
        network=network,
        training_set=views(run, model, training, for_training=True),
        validation_set=validation_set,
        loss=partial(grading_loss, weights=weights, ordinal_weight=settings.ordinal_weight),
        summarise=lambda logits, grades: torch.stack([grades, logits.argmax(dim=1)], dim=1),
        score=epoch_kappa,
        tabulate=lambda logits, _: prediction_table(logits.softmax(dim=1).cpu().numpy()),
    )


def _fit_outlines(network: LinkedGrader, run: Run, model: str, training: pd.DataFrame) -> None:
    views = CellViews(network.describer.to(choose_device()), run, model, training)
    masks = {
        index: torch.from_numpy(*load_prepared(run, views.keys[index], ["mask"]))
        for index in np.flatnonzero(training["has_mask"]).tolist()
    }
    network.fit(lambda index: views.inputs(index)[0], _sketches(network, run, training), masks, training)


def _sketches(network: LinkedGrader, run: Run, cases: pd.DataFrame) -> torch.Tensor:
    pairs = (load_prepared(run, key, ["grey", "doppler"]) for key in cases["prepared"])
    return torch.cat([network.sketch(*(torch.from_numpy(each)[None] for each in pair)) for pair in pairs])


def _sample_cells(views: Views) -> torch.Tensor:
    """The cells (pictures, 2, rows, columns, C) of evenly spaced views, with their Doppler pictures."""
    sample = []
    for index in range(0, len(views), ceil(len(views) / MOST_SAMPLED)):
        grey, doppler, has_doppler, *_ = views.inputs(index)
        sample += [grey, doppler] if has_doppler else [grey]
    return torch.stack(sample)


def epoch_kappa(pairs: np.ndarray) -> float:
    """κ of (reference, predicted) pairs (views, 2). With one reference grade it would reward error."""
    return quadratic_kappa(pairs[:, 0], pairs[:, 1]) if np.ptp(pairs[:, 0]) else np.nan
