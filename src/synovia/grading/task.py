"""What the training loop needs to know about grading."""

from functools import partial

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.utils.data import Dataset
from torchvision.transforms import v2

from synovia.data.cohorts import load_prepared
from synovia.devices import choose_device
from synovia.grading.losses import class_weights, grading_loss
from synovia.grading.metrics import prediction_table, quadratic_kappa
from synovia.grading.model import Grader, build_backbone, freeze_stages
from synovia.grading.preparation import INPUTS
from synovia.runs import Run
from synovia.training import Task


class Views(Dataset):
    """Yields the grader's inputs and the grade, augmented if they are ``for_training``."""

    def __init__(self, run: Run, cases: pd.DataFrame, *, for_training: bool) -> None:
        self.run, self.cases, self.for_training = run, cases, for_training
        # Nothing here touches colour, which is the Doppler signal.
        crop = v2.RandomResizedCrop(run.study.grading_settings.size, scale=(0.75, 1), ratio=(0.85, 1.18))
        self.augment = v2.Compose([crop, v2.RandomHorizontalFlip()])

    def __len__(self) -> int:
        return len(self.cases)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor, Tensor, int]:
        case = self.cases.iloc[index]
        grey, doppler, has_doppler = map(torch.from_numpy, load_prepared(self.run, case["prepared"], INPUTS))
        if self.for_training:
            grey, doppler = self.augment(torch.stack([grey, doppler]))
            # Dropped at random, so that a missing Doppler picture is no clue to the grade.
            has_doppler = has_doppler & (torch.rand(()) >= self.run.study.grading_settings.doppler_dropout)
        return grey, doppler, has_doppler, int(case["grade"])


def grading_task(run: Run, backbone: str, training: pd.DataFrame, validation: pd.DataFrame) -> Task:
    settings = run.study.grading_settings
    network = Grader(build_backbone(backbone, settings.weights), fused=run.record["grading"]["fused"])
    freeze_stages(network.backbone, settings.frozen_stages)
    weights = class_weights(training["grade"].to_numpy()).to(choose_device())
    return Task(
        network=network,
        training_set=Views(run, training, for_training=True),
        validation_set=Views(run, validation, for_training=False),
        loss=partial(grading_loss, weights=weights, ordinal_weight=settings.ordinal_weight),
        summarise=lambda logits, grades: torch.stack([grades, logits.argmax(dim=1)], dim=1),
        score=epoch_kappa,
        tabulate=lambda logits, _: prediction_table(logits.softmax(dim=1).cpu().numpy()),
    )


def epoch_kappa(pairs: np.ndarray) -> float:
    """κ of (reference, predicted) pairs (views, 2). With one reference grade it would reward error."""
    return quadratic_kappa(pairs[:, 0], pairs[:, 1]) if np.ptp(pairs[:, 0]) else np.nan
