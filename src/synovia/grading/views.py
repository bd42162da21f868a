"""Prepared views, as one model takes them in."""

import pandas as pd
import torch
from torch import Tensor
from torch.utils.data import Dataset
from torchvision.transforms import v2

from synovia.data.cohorts import load_prepared
from synovia.grading.metadata import encode_metadata
from synovia.grading.preparation import INPUTS
from synovia.runs import Run
from synovia.variants import Variant


class Views(Dataset):
    """Yields the grader's inputs and the grade, augmented if they are ``for_training``."""

    def __init__(self, run: Run, model: str, cases: pd.DataFrame, *, for_training: bool = False) -> None:
        self.run, self.variant, self.cases, self.for_training = run, Variant.parse(model), cases, for_training
        self.settings = run.study.grading_settings
        if self.variant.experiment == "metadata":
            self.metadata = torch.tensor(encode_metadata(run.cases("grading")).loc[cases["case"]].to_numpy())
        # Nothing here touches colour, which is the Doppler signal.
        crop = v2.RandomResizedCrop(self.settings.size, scale=(0.75, 1), ratio=(0.85, 1.18))
        self.augment = v2.Compose([crop, v2.RandomHorizontalFlip()])

    def __len__(self) -> int:
        return len(self.cases)

    def __getitem__(self, index: int) -> tuple[Tensor | int, ...]:
        return *self.inputs(index), int(self.cases["grade"].iloc[index])

    def inputs(self, index: int) -> list[Tensor]:
        """The arguments of ``Grader.forward``, without the batch's axis."""
        names = [*INPUTS, "lesion"] if self.variant.experiment == "lesion_crop" else INPUTS
        arrays = load_prepared(self.run, self.cases["prepared"].iloc[index], names)
        grey, doppler, has_doppler, *branch = map(torch.from_numpy, arrays)
        if self.for_training:
            grey, doppler, *branch = self.augment(torch.stack([grey, doppler, *branch]))
            # Dropped at random, so that a missing Doppler picture is no clue to the grade.
            has_doppler = has_doppler & (torch.rand(()) >= self.settings.doppler_dropout)
        if self.variant.experiment == "metadata":
            branch = [self.metadata[index]]
        return [doppler if self.variant.value == "doppler" else grey, doppler, has_doppler, *branch]
