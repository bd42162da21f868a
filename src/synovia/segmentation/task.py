"""What the training loop needs to know about segmentation."""

from collections.abc import Sequence

import pandas as pd
import torch
import torchio as tio
from torch import Tensor
from torch.utils.data import Dataset

from synovia.data.cohorts import load_prepared
from synovia.runs import Run
from synovia.segmentation.losses import segmentation_loss
from synovia.segmentation.metrics import overlap_scores
from synovia.segmentation.model import build_study_network
from synovia.training import Task

AXES = ("elevation", "axial", "lateral")


def augmentation(flips: Sequence[str]) -> tio.Transform:
    """The paper's flips, rotation, brightness and contrast, blur and noise. The strengths are ours."""
    return tio.Compose(
        [
            *(tio.RandomFlip(axes=AXES.index(axis)) for axis in flips),
            tio.RandomAffine(scales=0, degrees=(10, 0, 0), p=0.5),  # in the plane of a frame
            tio.Lambda(_vary_brightness_and_contrast, types_to_apply=[tio.INTENSITY], p=0.5),
            tio.RandomBlur(std=(0, 1), p=0.2),
            tio.RandomNoise(std=(0, 0.1), p=0.2),
        ]
    )


class Sweeps(Dataset):
    """Yields an image and its mask, both float (1, frames, rows, columns), read from disk as needed."""

    def __init__(self, run: Run, cases: pd.DataFrame, augment: tio.Transform | None = None) -> None:
        self.run, self.keys, self.augment = run, list(cases["prepared"]), augment

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        arrays = load_prepared(self.run, self.keys[index], ["image", "mask"])
        image, mask = (torch.from_numpy(array)[None].float() for array in arrays)
        if self.augment:
            case = self.augment(
                tio.Subject(image=tio.ScalarImage(tensor=image), mask=tio.LabelMap(tensor=mask))
            )
            image, mask = (part.data for part in case.get_images(intensity_only=False))
        return image, mask


def segmentation_task(run: Run, network: str, training: pd.DataFrame, validation: pd.DataFrame) -> Task:
    settings = run.study.segmentation_settings
    return Task(
        network=build_study_network(network, settings),
        training_set=Sweeps(run, training, augmentation(settings.flips)),
        validation_set=Sweeps(run, validation),
        loss=segmentation_loss,
        summarise=_dice_on_device,
        score=lambda dice: float(dice.mean()),
        tabulate=_overlap_table,
    )


def _vary_brightness_and_contrast(image: Tensor) -> Tensor:
    contrast, brightness = torch.empty(2).uniform_(-0.2, 0.2)
    return image * (1 + contrast) + brightness


def _dice_on_device(logits: Tensor, target: Tensor) -> Tensor:
    """Dice (B, 1) for the learning curves, without waiting for the GPU. Two empty masks agree."""
    predicted, target = (logits > 0).flatten(1), target.flatten(1)
    dice = 2 * (predicted * target).sum(1, keepdim=True) / (predicted + target).sum(1, keepdim=True)
    return dice.nan_to_num(1.0)


def _overlap_table(logits: Tensor, target: Tensor) -> pd.DataFrame:
    references, predictions = (target[:, 0] > 0).cpu().numpy(), (logits[:, 0] > 0).cpu().numpy()
    return pd.DataFrame(map(overlap_scores, references, predictions))
