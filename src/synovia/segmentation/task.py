"""What the training loop needs to know about segmentation."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
import torch
from torch import Tensor
from torch.utils.data import Dataset

from synovia.data.cohorts import load_prepared
from synovia.runs import Run
from synovia.segmentation.augmentation import augment
from synovia.segmentation.losses import segmentation_loss
from synovia.segmentation.metrics import overlap_scores
from synovia.segmentation.model import build_study_network
from synovia.segmentation.patches import cut, draw_start, patches_per_scan
from synovia.training import Task


class Sweeps(Dataset):
    """Yields an image and its mask, both float (1, frames, rows, columns), read from disk as needed.

    With a ``patch``, it yields a part of that size, from a new place each time.
    """

    def __init__(self, run: Run, cases: pd.DataFrame, patch: Sequence[int] | None = None) -> None:
        self.run, self.keys, self.patch = run, list(cases["prepared"]), patch

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        arrays = load_prepared(self.run, self.keys[index], ["image", "mask"])
        image, mask = (torch.from_numpy(array)[None] for array in arrays)
        if self.patch:
            start = draw_start(arrays[1], self.patch)
            image, mask = cut(image, start, self.patch), cut(mask, start, self.patch)
        return image, mask.float()


def segmentation_task(run: Run, network: str, training: pd.DataFrame, validation: pd.DataFrame) -> Task:
    settings = run.study.segmentation_settings
    is_one_size = not (settings.patch or any(settings.voxel_mm))
    repeated = training.loc[training.index.repeat(patches_per_scan(settings.size, settings.patch))]
    return Task(
        network=build_study_network(network, settings),
        training_set=Sweeps(run, repeated, None if is_one_size else settings.patch or settings.size),
        validation_set=Sweeps(run, validation),
        loss=segmentation_loss,
        summarise=_dice_on_device,
        score=lambda dice: float(dice.mean()),
        tabulate=_overlap_table,
        augment=partial(augment, flips=settings.flips, changes=settings.augment),
        validation_batch_size=None if is_one_size else 1,
    )


def _dice_on_device(logits: Tensor, target: Tensor) -> Tensor:
    """Dice (B, 1) for the learning curves, without waiting for the GPU. Two empty masks agree."""
    predicted, target = (logits > 0).flatten(1), target.flatten(1).round()
    dice = 2 * (predicted * target).sum(1, keepdim=True) / (predicted + target).sum(1, keepdim=True)
    return dice.nan_to_num(1.0)


def _overlap_table(logits: Tensor, target: Tensor) -> pd.DataFrame:
    references, predictions = (target[:, 0] > 0).cpu().numpy(), (logits[:, 0] > 0).cpu().numpy()
    return pd.DataFrame(map(overlap_scores, references, predictions))
