"""Time whole epochs through the real training loop, beside bare steps and beside a plain timm loop."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.data import DataLoader

from synovia.bench.networks import Bare
from synovia.bench.plan import Plan
from synovia.bench.timing import Call, autocast, dtype_name, interleave, within_free_memory
from synovia.devices import precision
from synovia.grading.metrics import GRADES
from synovia.grading.model import BACKBONES
from synovia.grading.task import grading_task
from synovia.preparing import prepare_run
from synovia.report.benchmarks.results import Row
from synovia.runs import Run
from synovia.segmentation.task import segmentation_task
from synovia.settings import Half
from synovia.study import load_study
from synovia.training import Task, Trainer

# A fold of the segmentation paper trains on 60 volumes and validates on 12: twelve rounds of five and one.
STEPS_A_ROUND, PAPER_ROUNDS = 5, 12
BACKBONE = "swin_t"

# The paper's recipe for one epoch on one fold of a few phantoms, without its experiments.
ONE_EPOCH = [
    "phantoms={volumes: {patients: 6, count: 6}, views: {patients: 12, count: 48}}",
    "segmentation={epochs: 1, folds: 1, feature_sizes: [], windows: [], networks: [swindaf3d_fast]}",
    f"grading={{epochs: 1, folds: 1, backbones: [{BACKBONE}], weights: random, ordinal_weights: []}}",
    "grading={compare_inputs: false, lesion_crop: false, metadata: []}",
]


def sized(size: tuple[int, ...]) -> list[str]:
    """The changes that give both the phantoms and the networks this size."""
    return [f"phantoms.volumes.size={list(size)}", f"segmentation.size={list(size)}"]


def time_epochs(plan: Plan) -> Iterator[Row]:
    """For each size and network, an epoch's seconds, and those of its steps and predictions alone."""
    rounds, paper = PAPER_ROUNDS if plan.on_gpu else 1, load_study("paper").segmentation_settings
    for size in plan.sizes:
        as_in_paper = (size, rounds) == (paper.size, PAPER_ROUNDS)
        with prepared("grading=null", *sized(size)) as run, within_free_memory(plan.device):
            cases = [repeated(run, "segmentation", count) for count in (STEPS_A_ROUND * rounds, rounds)]
            for name in plan.networks("epoch"):
                task = segmentation_task(run, name, *cases)
                epoch = partial(Trainer(task, run.study.segmentation_settings).fit, lambda _: None)
                volume = torch.randn(1, 1, *size, device=plan.device)
                bare = Bare(task.network, task.loss, volume, precision(plan.device))
                bare.training()
                bare.inference()
                if plan.on_gpu:
                    epoch()  # starts the loader's workers
                calls: list[Call] = [epoch, partial(_one_round, bare)]
                whole, by_round = interleave(calls, 1 if plan.on_gpu else plan.repeats, plan.device)
                yield {
                    "network": name,
                    "size": list(size),
                    "precision": dtype_name(bare.dtype),
                    "volumes": [len(each) for each in cases],
                    "seconds": whole,
                    "bare_seconds": [rounds * each for each in by_round],
                    "epochs_in_study": paper.epochs * paper.folds if as_in_paper else None,
                }


def time_grader(plan: Plan) -> Iterator[Row]:
    """An epoch of the grader, and of a plain timm loop over the same views."""
    batch_size, steps = (32, 20) if plan.on_gpu else (8, 2)
    with prepared("segmentation=null", f"grading.batch_size={batch_size}") as run:
        settings = run.study.grading_settings
        cases = [repeated(run, "grading", batch_size * count) for count in (steps, steps // 2)]
        task = grading_task(run, BACKBONE, *cases)
        ours = partial(Trainer(task, settings).fit, lambda _: None)
        ours()
        contenders = [("synovia", precision(plan.device))]
        calls: list[Call] = [ours]
        for dtype in plan.precisions:
            layouts = (torch.contiguous_format, torch.channels_last)
            loops = [PlainLoop(task, batch_size, plan.device, dtype, layout) for layout in layouts]
            # The first epoch is the warm-up, and the second chooses the layout.
            trials = interleave([loop.epoch for loop in loops], 2, plan.device)
            contenders.append(("timm", dtype))
            calls.append(loops[trials[1][-1] < trials[0][-1]].epoch)
        for (loop_name, dtype), timings in zip(
            contenders, interleave(calls, plan.repeats, plan.device), strict=True
        ):
            yield {
                "loop": loop_name,
                "network": BACKBONE,
                "size": [settings.size] * 2,
                "precision": dtype_name(dtype),
                "views": [len(each) for each in cases],
                "seconds": timings,
            }


class PlainLoop:
    """The loop of a timm tutorial: both pictures through one backbone, a linear head and cross-entropy."""

    def __init__(
        self,
        task: Task,
        batch_size: int,
        device: torch.device,
        dtype: torch.dtype,
        layout: torch.memory_format,
    ) -> None:
        self.device, self.dtype, self.layout = device, dtype, layout
        backbone: Any = timm.create_model(**BACKBONES[BACKBONE], num_classes=0)
        head = nn.Linear(2 * backbone.num_features, len(GRADES))
        self.network = nn.Sequential(backbone, head).to(device)
        self.network.to(memory_format=layout)
        self.optimiser = torch.optim.AdamW(self.network.parameters(), lr=1e-4, fused=True)
        self.scaler = torch.amp.GradScaler(device.type, enabled=dtype == torch.float16)
        on_gpu = device.type == "cuda"
        self.training, self.validation = (
            DataLoader(
                views, batch_size, num_workers=8 * on_gpu, persistent_workers=on_gpu, pin_memory=on_gpu
            )
            for views in (task.training_set, task.validation_set)
        )

    def epoch(self) -> None:
        self.network.train()
        for batch in self.training:
            self.scaler.scale(self._loss(batch)).backward()
            self.scaler.step(self.optimiser)
            self.scaler.update()
            self.optimiser.zero_grad()
        self.network.eval()
        with torch.no_grad():
            for batch in self.validation:
                self._loss(batch)

    def _loss(self, batch: list[Tensor]) -> Tensor:
        grey, doppler, *_, grades = (tensor.to(self.device, non_blocking=True) for tensor in batch)
        pictures = (torch.cat([grey, doppler]) / 127.5 - 1).contiguous(memory_format=self.layout)
        backbone, head = self.network
        with autocast(self.device, self.dtype):
            return F.cross_entropy(head(torch.cat(backbone(pictures).chunk(2), dim=1)), grades)


@contextmanager
def prepared(*changes: str) -> Iterator[Run]:
    """A temporary run of ``ONE_EPOCH``, ready to train."""
    with TemporaryDirectory(prefix="synovia-bench-") as folder:
        yield prepare_run(load_study("paper", [*ONE_EPOCH, *changes]), Path(folder))


def repeated(run: Run, half: Half, count: int) -> pd.DataFrame:
    """``count`` cases, from however few there are. Each is read and augmented anew."""
    cases = run.cases(half)
    return cases.iloc[[number % len(cases) for number in range(count)]].reset_index(drop=True)


def _one_round(bare: Bare) -> None:
    for _ in range(STEPS_A_ROUND):
        bare.training()
    bare.inference()
