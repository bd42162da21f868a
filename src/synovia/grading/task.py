"""What the training loop needs to know about grading."""

from functools import partial

import numpy as np
import pandas as pd
import torch

from synovia.devices import choose_device
from synovia.grading.losses import class_weights, grading_loss
from synovia.grading.metrics import prediction_table, quadratic_kappa
from synovia.grading.model import build_grader, freeze_stages
from synovia.grading.views import Views
from synovia.runs import Run
from synovia.training import Task
from synovia.variants import Variant


def grading_task(run: Run, model: str, training: pd.DataFrame, validation: pd.DataFrame) -> Task:
    settings = run.study.grading_settings.model_copy(update=Variant.parse(model).changes)
    network = build_grader(run, model, settings.weights)
    freeze_stages(network.backbone, settings.frozen_stages)
    weights = class_weights(training["grade"].to_numpy()).to(choose_device())
    return Task(
        network=network,
        training_set=Views(run, model, training, for_training=True),
        validation_set=Views(run, model, validation),
        loss=partial(grading_loss, weights=weights, ordinal_weight=settings.ordinal_weight),
        summarise=lambda logits, grades: torch.stack([grades, logits.argmax(dim=1)], dim=1),
        score=epoch_kappa,
        tabulate=lambda logits, _: prediction_table(logits.softmax(dim=1).cpu().numpy()),
    )


def epoch_kappa(pairs: np.ndarray) -> float:
    """κ of (reference, predicted) pairs (views, 2). With one reference grade it would reward error."""
    return quadratic_kappa(pairs[:, 0], pairs[:, 1]) if np.ptp(pairs[:, 0]) else np.nan
