"""The one training loop, for any network that a ``Task`` describes."""

import math
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from synovia.devices import choose_device, mixed_precision, precision
from synovia.errors import InputError, suggest
from synovia.progress import ProgressFile
from synovia.runs import FoldFiles, Run, write_table
from synovia.settings import Half, Training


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
    rate_share: Callable[[str], float] = lambda _: 1.0  # a weight's name -> its share of the learning rate
    validation_batch_size: int | None = None  # 1 where cases differ in shape


# (run, model, training cases, validation cases) -> Task
TaskBuilder = Callable[[Run, str, pd.DataFrame, pd.DataFrame], Task]


def train_fold(
    run: Run, half: Half, model: str, fold: int, build_task: TaskBuilder
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Train ``model`` on one fold, unless that is done already; return its history and validation rows."""
    if (half, model, fold) not in run.study.jobs():
        jobs = [f"{name} fold {number}" for of_half, name, number in run.study.jobs() if of_half == half]
        raise InputError(f"The study has no {half} job '{model} fold {fold}'. {suggest(model, jobs)}")

    files = run.fold(half, model, fold)
    if not files.is_trained:
        files.folder.mkdir(parents=True, exist_ok=True)
        # Test scores from before belong to other weights.
        run.test_file(half, model).unlink(missing_ok=True)
        run.write_record(run.record | {"finished": False})
        cases = run.cases_for(half, model).query("split == 'development'")
        training, validation = cases[cases["fold"] != fold], cases[cases["fold"] == fold]
        torch.manual_seed(run.study.seed + fold)
        trainer = Trainer(build_task(run, model, training, validation), run.study.half(half))

        history, best_weights = trainer.fit(ProgressFile(files.progress))
        last = trainer.tabulate()
        trainer.network.load_state_dict(best_weights)
        best = last if history["kept"].iloc[-1] else trainer.tabulate()

        codes = validation["case"].to_numpy()
        rows = [best.assign(checkpoint="best", case=codes), last.assign(checkpoint="last", case=codes)]
        save_file(best_weights, files.weights)
        write_table(pd.concat(rows), files.validation)
        write_table(history, files.history)
        files.progress.unlink(missing_ok=True)
    return pd.read_csv(files.history), pd.read_csv(files.validation)


def load_weights(network: nn.Module, files: FoldFiles, device: torch.device) -> nn.Module:
    """Give ``network`` a fold's saved weights and make it ready to predict."""
    if not files.weights.exists():
        raise InputError(f"{files.weights} is missing. Use the whole folder that 'synovia run' wrote.")
    network.load_state_dict(load_file(files.weights))
    return network.to(device).eval()


def learning_rate_factor(epoch: float, settings: Training) -> float:
    """The share of the full learning rate at ``epoch``, which counts fractions from 0."""
    if epoch < settings.warmup_epochs:
        return epoch / settings.warmup_epochs
    if settings.schedule == "constant" or settings.epochs <= settings.warmup_epochs:
        return 1.0
    done = (epoch - settings.warmup_epochs) / (settings.epochs - settings.warmup_epochs)
    return 1 - done if settings.schedule == "linear" else (1 + math.cos(math.pi * done)) / 2


class Trainer:
    def __init__(self, task: Task, settings: Training) -> None:
        self.task, self.settings = task, settings
        self.device = choose_device()
        self.network = task.network.to(self.device)
        self.training_batches = self._loader(task.training_set, shuffle=True)
        self.validation_batches = self._loader(task.validation_set, shuffle=False)

        by_share = defaultdict(list)
        for name, weight in self.network.named_parameters():
            if weight.requires_grad:
                by_share[task.rate_share(name)].append(weight)
        self.optimiser = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW}[settings.optimiser](
            [{"params": weights, "share": share} for share, weights in by_share.items()],
            lr=settings.learning_rate,
            weight_decay=settings.weight_decay,
            fused=True,
        )
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=precision(self.device) == torch.float16)
        torch.backends.cudnn.benchmark = True  # shapes recur, so the search for kernels pays off

    def fit(self, report: Callable[[float], None]) -> tuple[pd.DataFrame, dict[str, Tensor]]:
        """Return a row per epoch and the best epoch's weights. ``report`` hears the share that is done.

        The validation loss says when to stop, and the validation score which epoch is best: on a small
        fold, a few confident mistakes can leave the lowest loss with an epoch that has learnt nothing.
        """
        rows: list[dict[str, float]] = []
        best_merit, best_epoch, best_weights = (-math.inf, -math.inf), 0, {}
        for epoch in range(1, self.settings.epochs + 1):
            started = time.perf_counter()
            train_loss, train_score = self._measure(self._train(epoch, report))
            validation_loss, validation_score = self._measure(self._predict())
            if not math.isfinite(train_loss + validation_loss):
                raise FloatingPointError(f"The loss is not a number in epoch {epoch}. Lower learning_rate.")
            rows.append(
                {
                    "epoch": epoch,
                    "train_loss": train_loss,
                    "validation_loss": validation_loss,
                    "train_score": train_score,
                    "validation_score": validation_score,
                    "seconds": time.perf_counter() - started,
                }
            )

            merit = (-math.inf if math.isnan(validation_score) else validation_score, -validation_loss)
            if merit > best_merit or self.settings.keep == "last":
                best_merit, best_epoch = merit, epoch
                best_weights = {
                    name: weight.to("cpu", copy=True, memory_format=torch.contiguous_format)
                    for name, weight in self.network.state_dict().items()
                }
            lowest_loss = min(rows, key=lambda row: row["validation_loss"])
            if epoch - lowest_loss["epoch"] == self.settings.patience:
                break
        history = pd.DataFrame(rows)
        return history.assign(kept=history["epoch"] == best_epoch), best_weights

    def tabulate(self) -> pd.DataFrame:
        """A row per validation case, for the weights as they stand."""
        return pd.concat(self.task.tabulate(logits, target) for _, logits, target in self._predict())

    def _train(self, epoch: int, report: Callable[[float], None]) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        self.network.train()
        for step, batch in enumerate(self.training_batches):
            # Mid-step, so that neither the first step of the warm-up nor the last of the decay is wasted.
            position = epoch - 1 + (step + 0.5) / len(self.training_batches)
            rate = self.settings.learning_rate * learning_rate_factor(position, self.settings)
            for group in self.optimiser.param_groups:
                group["lr"] = rate * group["share"]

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
        yield from map(self._forward, self.validation_batches)

    def _forward(self, batch: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        batch = [tensor.to(self.device, non_blocking=True) for tensor in batch]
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

    def _loader(self, cases: Dataset, *, shuffle: bool) -> DataLoader:
        on_gpu = self.device.type == "cuda"
        # On the CPU, workers would only take cores from the network.
        workers = min(8 if shuffle else 2, (os.cpu_count() or 1) - 1) if on_gpu else 0
        return DataLoader(
            cases,
            (None if shuffle else self.task.validation_batch_size) or self.settings.batch_size,
            shuffle=shuffle,
            num_workers=workers,
            persistent_workers=workers > 0,
            pin_memory=on_gpu,
        )
