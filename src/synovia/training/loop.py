"""Train a network epoch by epoch."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.utils.data import Dataset

from synovia.devices import choose_device, mixed_precision, precision
from synovia.errors import JobError
from synovia.muon import Muon
from synovia.settings import Training
from synovia.training.batches import Batches
from synovia.training.checkpoints import Checkpoint, State

OPTIMISERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": partial(torch.optim.Adam, fused=True),
    "adamw": partial(torch.optim.AdamW, fused=True),
    "muon": Muon,
}


@dataclass(frozen=True)
class Task:
    """What differs between the halves. Both data sets yield ``(*inputs, target)``."""

    network: nn.Module
    training_set: Dataset
    validation_set: Dataset
    loss: Callable[[Any, Tensor], Tensor]  # (outputs, target) -> mean over the batch
    summarise: Callable[[Tensor, Tensor], Tensor]  # (logits, target) -> (B, K), cheap enough for every step
    score: Callable[[np.ndarray], float]  # an epoch's summaries (cases, K) -> its point on the curve
    tabulate: Callable[[Tensor, Tensor], pd.DataFrame]  # (logits, target) -> a row of results per case
    augment: Callable[..., Sequence[Tensor]] | None = None  # varies a training batch, on the device
    validation_batch_size: int | None = None  # 1 where cases differ in shape


def learning_rate_factor(epoch: float, settings: Training) -> float:
    """The share of the full learning rate at ``epoch``, which counts fractions from 0."""
    if epoch < settings.warmup_epochs:
        return epoch / settings.warmup_epochs
    if settings.schedule == "constant" or settings.epochs <= settings.warmup_epochs:
        return 1.0
    done = (epoch - settings.warmup_epochs) / (settings.epochs - settings.warmup_epochs)
    return 1 - done if settings.schedule == "linear" else (1 + math.cos(math.pi * done)) / 2


class Trainer:
    """All its randomness follows from the seed that torch was last given, and from the epoch."""

    def __init__(self, task: Task, settings: Training) -> None:
        self.task, self.settings = task, settings
        self.device = choose_device()
        self.network = task.network.to(self.device)
        self.seed = torch.initial_seed()
        self.training_batches = Batches(task.training_set, settings.batch_size, self.device, shuffle=True)
        self.validation_batches = Batches(
            task.validation_set, task.validation_batch_size or settings.batch_size, self.device, shuffle=False
        )

        self.optimiser = OPTIMISERS[settings.optimiser](
            [weight for weight in self.network.parameters() if weight.requires_grad],
            lr=settings.learning_rate,
            weight_decay=settings.weight_decay,
        )
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=precision(self.device) == torch.float16)
        torch.backends.cudnn.benchmark = True  # shapes recur, so the search for kernels pays off

    def fit(
        self, report: Callable[[float], None], checkpoint_file: Path | None = None
    ) -> tuple[pd.DataFrame, dict[str, Tensor]]:
        """Return a row per epoch and the best epoch's weights. ``report`` hears the share that is done.

        The validation loss says when to stop, and the validation score which epoch is best: on a small
        fold, a few confident mistakes can leave the lowest loss with an epoch that has learnt nothing.
        """
        state = State(self.network, self.optimiser, self.scaler)
        checkpoint = Checkpoint(checkpoint_file, state) if checkpoint_file else None
        if checkpoint:
            checkpoint.restore()
        for epoch in range(len(state.rows) + 1, self.settings.epochs + 1):
            state.rows.append(self._run_epoch(epoch, report))
            if self.settings.keep == "last" or max(state.rows, key=_merit)["epoch"] == epoch:
                state.best_epoch, state.best_weights = epoch, state.weights()
            lowest_loss = min(state.rows, key=lambda row: row["validation_loss"])
            if epoch - lowest_loss["epoch"] == self.settings.patience:
                break
            if checkpoint and epoch < self.settings.epochs:
                checkpoint.save_if_due()
        history = pd.DataFrame(state.rows)
        return history.assign(kept=history["epoch"] == state.best_epoch), state.best_weights

    def tabulate(self) -> pd.DataFrame:
        """A row per validation case, for the weights as they stand."""
        return pd.concat(self.task.tabulate(logits, target) for _, logits, target in self._predict())

    def _run_epoch(self, epoch: int, report: Callable[[float], None]) -> dict[str, float]:
        started = time.perf_counter()
        train_loss, train_score = self._measure(self._train(epoch, report))
        validation_loss, validation_score = self._measure(self._predict())
        if not math.isfinite(train_loss + validation_loss):
            raise JobError(
                f"The loss is not a number (NaN) in epoch {epoch}: the training has diverged. "
                f"Lower learning_rate, say to {self.settings.learning_rate / 10:.2g}, or raise warmup_epochs."
            )
        return {
            "epoch": epoch,
            "train_loss": train_loss,
            "validation_loss": validation_loss,
            "train_score": float(train_score),
            "validation_score": float(validation_score),
            "seconds": time.perf_counter() - started,
        }

    def _train(self, epoch: int, report: Callable[[float], None]) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        self.network.train()
        network_seed, batch_seed = np.random.SeedSequence([self.seed, epoch]).generate_state(2).tolist()
        torch.manual_seed(network_seed)
        for step, batch in enumerate(self.training_batches.drawn_with(batch_seed)):
            # Mid-step, so that neither the first step of the warm-up nor the last of the decay is wasted.
            position = epoch - 1 + (step + 0.5) / len(self.training_batches)
            rate = self.settings.learning_rate * learning_rate_factor(position, self.settings)
            for group in self.optimiser.param_groups:
                group["lr"] = rate

            loss, logits, target = self._forward(batch)
            self.scaler.scale(loss).backward()
            self.scaler.step(self.optimiser)
            self.scaler.update()
            self.optimiser.zero_grad()
            report(position / self.settings.epochs)
            yield loss.detach(), logits.detach(), target

    @torch.no_grad()
    def _predict(self) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        self.network.eval()
        yield from map(self._forward, self.validation_batches.drawn_with(self.seed))

    def _forward(self, batch: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        # Flags stay on the host, where a network can branch on them without waiting for the GPU.
        batch = [x if x.dtype == torch.bool else x.to(self.device, non_blocking=True) for x in batch]
        *inputs, target = self.task.augment(*batch) if self.task.augment and self.network.training else batch
        with mixed_precision(self.device):
            outputs = self.network(*inputs)
        logits = outputs[0] if isinstance(outputs, tuple) else outputs
        return self.task.loss(outputs, target), logits.float(), target

    def _measure(self, steps: Iterator[tuple[Tensor, Tensor, Tensor]]) -> tuple[float, float]:
        """An epoch's mean loss and its score. Nothing leaves the device until the epoch ends."""
        losses, summaries = [], []
        for loss, logits, target in steps:
            losses.append(loss.expand(len(target)))
            summaries.append(self.task.summarise(logits, target))
        return torch.cat(losses).mean().item(), self.task.score(torch.cat(summaries).cpu().numpy())


def _merit(row: dict[str, float]) -> tuple[float, float]:
    score = row["validation_score"]
    return -math.inf if math.isnan(score) else score, -row["validation_loss"]
