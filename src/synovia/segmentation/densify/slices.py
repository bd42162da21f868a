"""Train the UNet++ on single outlined frames, and apply it to others."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.data import Dataset

from synovia.devices import choose_device, mixed_precision
from synovia.segmentation.densify.unetpp import UNetPlusPlus
from synovia.segmentation.losses import segmentation_loss
from synovia.settings import Slices, Training
from synovia.training import Task, Trainer

Outlined = tuple[np.ndarray, np.ndarray]  # a picture and its boolean mask, both (rows, columns), of any size

BATCH_SIZE = 4
LEARNING_RATE = 0.003
WARP = 0.15  # the most that augmentation stretches, shears or shifts a frame, as a share of its half-side


@dataclass(frozen=True)
class SliceModel:
    """A trained UNet++, the size that it takes in, and its learning curves."""

    network: nn.Module
    size: tuple[int, int]
    history: pd.DataFrame

    def logits(self, picture: np.ndarray) -> np.ndarray:
        """Map a picture (rows, columns) to logits of the same shape, positive inside the outline."""
        device = choose_device()
        with torch.inference_mode(), mixed_precision(device):
            logits = self.network(_network_input(picture, self.size)[None].to(device))
        return F.interpolate(logits.float(), picture.shape, mode="bilinear")[0, 0].cpu().numpy()


class Frames(Dataset):
    """Yields a picture and its mask, both float (1, *size). They wait on disk, so memory stays level."""

    def __init__(self, frames: Iterable[Outlined], size: tuple[int, int], folder: Path, *, augment: bool):
        self.augment = augment
        self.files: list[Path] = []
        folder.mkdir()
        for index, (picture, mask) in enumerate(frames):
            self.files.append(folder / f"{index}.npy")
            np.save(self.files[-1], torch.cat([_network_input(picture, size), _resize(mask, size)]).numpy())

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        pair = torch.from_numpy(np.load(self.files[index]))
        return _augmented(pair) if self.augment else (pair[:1], pair[1:])


def train_slice_model(
    training: Iterable[Outlined],
    validation: Iterable[Outlined],
    slices: Slices,
    *,
    seed: int,
    report: Callable[[float], None],
) -> SliceModel:
    """Keep the epoch with the best Dice on ``validation``. ``report`` hears the share that is done."""
    protocol = Training(
        test_share=0.5,  # this and the folds are required, but the frames come already split
        folds=1,
        epochs=slices.epochs,
        batch_size=BATCH_SIZE,
        optimiser="adamw",
        learning_rate=LEARNING_RATE,
        weight_decay=0.01,
        schedule="cosine",
        warmup_epochs=slices.epochs / 20,
        patience=None,
    )
    torch.manual_seed(seed)
    with TemporaryDirectory(prefix="synovia-") as folder:
        task = Task(
            network=UNetPlusPlus(slices.width),
            training_set=Frames(training, slices.size, Path(folder, "training"), augment=True),
            validation_set=Frames(validation, slices.size, Path(folder, "validation"), augment=False),
            loss=_batch_loss,
            summarise=_overlap_and_total,
            score=lambda counts: float(2 * counts[:, 0].sum() / max(counts[:, 1].sum(), 1)),
            tabulate=lambda logits, target: pd.DataFrame(_overlap_and_total(logits, target).tolist()),
        )
        trainer = Trainer(task, protocol)
        history, weights = trainer.fit(report)
    trainer.network.load_state_dict(weights)
    return SliceModel(trainer.network.eval(), slices.size, history)


def _batch_loss(logits: Tensor, target: Tensor) -> Tensor:
    """The batch counts as one volume, since the Dice loss of an empty frame alone teaches nothing."""
    return segmentation_loss(logits.transpose(0, 1)[None], target.transpose(0, 1)[None])


def _overlap_and_total(logits: Tensor, target: Tensor) -> Tensor:
    predicted, target = (logits > 0).flatten(1), target.flatten(1)
    return torch.stack([(predicted * target).sum(1), (predicted + target).sum(1)], dim=1)


def _augmented(pair: Tensor) -> tuple[Tensor, Tensor]:
    """Mirror and warp a picture and its mask (2, rows, columns) alike, and vary the picture's grey levels."""
    transform = torch.eye(2, 3) + torch.empty(2, 3).uniform_(-WARP, WARP)
    transform[0] *= 1 if torch.rand(()) < 0.5 else -1
    grid = F.affine_grid(transform[None], [1, *pair.shape], align_corners=False)
    picture, mask = F.grid_sample(pair[None], grid, padding_mode="reflection", align_corners=False)[0].split(
        1
    )
    contrast, brightness = torch.empty(2).uniform_(-0.2, 0.2)
    return picture * (1 + contrast) + brightness, mask


def _network_input(picture: np.ndarray, size: tuple[int, int]) -> Tensor:
    resized = _resize(picture, size)
    return (resized - resized.mean()) / resized.std().clamp_min(1e-12)


def _resize(picture: np.ndarray, size: tuple[int, int]) -> Tensor:
    values = torch.from_numpy(np.array(picture, np.float32, order="C"))
    return F.interpolate(values[None, None], size, mode="bilinear", antialias=True)[0]
