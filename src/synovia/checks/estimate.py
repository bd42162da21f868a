"""Estimate a study's training time and peak memory, from a few real training steps on this machine."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Any

import pandas as pd
import psutil
import torch
from torch import Tensor, nn

from synovia.devices import choose_device, mixed_precision
from synovia.grading.attentive import AttentiveGrader
from synovia.grading.model import assemble_grader
from synovia.segmentation.losses import segmentation_loss
from synovia.segmentation.model import build_study_network
from synovia.segmentation.patches import patches_per_scan, voxels_in_windows
from synovia.settings import Grading, Half, Segmentation, Study
from synovia.variants import Variant

GIGABYTE = 10**9
_TRIAL_VOLUME = (16, 48, 48)
_TRIAL_SIDE, _TRIAL_PICTURES = 112, 4
_WORKING_MEMORY = 1.3  # over the tensors kept for the backward pass: their gradients and scratch space
_LIBRARY_BYTES = 1.0 * GIGABYTE
_LONG_STEP_SECONDS = 0.5


@dataclass(frozen=True)
class Cost:
    """Of one volume or picture at the study's size, and of the network itself. Bytes are a patch's."""

    training_seconds: float
    predicting_seconds: float
    case_bytes: float
    network_bytes: float
    once_seconds: float = 0  # for a frozen backbone, whose description of a picture serves every epoch

    def peak_bytes(self, batch: float) -> float:
        return _LIBRARY_BYTES + self.network_bytes + _WORKING_MEMORY * batch * self.case_bytes


@dataclass(frozen=True)
class Estimate:
    seconds: float  # of every job and its test predictions, if none stops early
    peak_bytes: float
    largest_model: str


def estimate_half(study: Study, half: Half, cases: pd.DataFrame) -> Estimate:
    """Add up a half's jobs. An experiment's model is taken to cost as much a picture as its main one."""
    settings = study.half(half)
    costs = {name: _cost(name, settings) for name in study.models(half)}
    seconds = sum(cost.once_seconds for cost in costs.values()) * _inputs_per_case("", cases).sum()
    peaks = {}
    for _, model, fold in (job for job in study.jobs() if job[0] == half):
        cost, inputs = costs[Variant.parse(model).architecture], _inputs_per_case(model, cases)
        is_development = cases["split"] == "development"
        training = inputs[is_development & (cases["fold"] != fold)]
        predictions = settings.epochs * inputs[cases["fold"] == fold].sum() + inputs[~is_development].sum()
        seconds += settings.epochs * training.sum() * cost.training_seconds
        seconds += predictions * cost.predicting_seconds
        peaks[model] = cost.peak_bytes(min(settings.batch_size, len(training)) * max(1, training.mean()))
    return Estimate(seconds, max(peaks.values()), max(peaks, key=peaks.__getitem__))


def free_bytes() -> int:
    """The memory that a training could take now, on the GPU if there is one."""
    if choose_device().type == "cuda":
        torch.cuda.empty_cache()
        return torch.cuda.mem_get_info()[0]
    return psutil.virtual_memory().available


def _inputs_per_case(model: str, cases: pd.DataFrame) -> pd.Series:
    """How many volumes or pictures of each case pass through ``model``."""
    variant = Variant.parse(model)
    doppler = cases.get("has_doppler", pd.Series(False, index=cases.index)).astype(int)
    if variant.experiment == "inputs":
        return doppler if variant.value == "doppler" else pd.Series(1, index=cases.index)
    return 1 + doppler + (variant.experiment == "lesion_crop")


def _cost(name: str, settings: Segmentation | Grading) -> Cost:
    """Scale a small trial up. A GPU idles on one, so there a step that fits is timed at full size."""
    trial: Callable[..., Cost] = _volume_trial if isinstance(settings, Segmentation) else _picture_trial
    cost = trial(name, settings, reduced=True)
    if choose_device().type == "cuda" and 2 * cost.peak_bytes(settings.batch_size) < free_bytes():
        return trial(name, settings, reduced=False)
    return cost


def _volume_trial(name: str, settings: Segmentation, *, reduced: bool) -> Cost:
    patch = settings.patch or settings.size
    size = tuple(map(min, patch, _TRIAL_VOLUME)) if reduced else patch
    network = build_study_network(name, settings.model_copy(update={"size": size, "patch": None}))
    volumes = torch.randn(1 if reduced else settings.batch_size, 1, *size, device=choose_device())
    loss = partial(segmentation_loss, target=(volumes > 0).float())
    cost = _measure(network, [volumes], loss, cases=len(volumes) * prod(size) / prod(patch))
    if not settings.patch:
        return cost
    return replace(
        cost,
        training_seconds=cost.training_seconds * patches_per_scan(settings.size, patch),
        predicting_seconds=cost.predicting_seconds * voxels_in_windows(settings.size, patch) / prod(patch),
    )


def _picture_trial(name: str, settings: Grading, *, reduced: bool) -> Cost:
    side = min(settings.size, _TRIAL_SIDE) if reduced else settings.size
    count = _TRIAL_PICTURES if reduced else settings.batch_size
    network = assemble_grader(name, settings.model_copy(update={"size": side}), "random", fused=False)
    pictures = torch.randint(256, (count, 3, side, side), dtype=torch.uint8, device=choose_device())
    has_doppler = torch.zeros(count, dtype=torch.bool, device=pictures.device)
    cases, once_seconds = count * (side / settings.size) ** 2, 0.0
    if isinstance(network, AttentiveGrader):
        network.to(pictures.device)
        started = _clock(pictures.device)
        pictures = network.cells(pictures)
        once_seconds = (_clock(pictures.device) - started) / cases
    cost = _measure(network, [pictures, pictures, has_doppler], torch.mean, cases)
    return replace(cost, once_seconds=once_seconds)


def _clock(device: torch.device) -> float:
    if device.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def _measure(network: nn.Module, inputs: list[Tensor], loss: Callable[[Any], Tensor], cases: float) -> Cost:
    """Time steps on ``inputs``, which amount to ``cases`` volumes or pictures at the study's size."""
    device = inputs[0].device
    weights = list(network.to(device).train().parameters())
    kept: dict[int, int] = {}

    def keep(tensor: Tensor) -> Tensor:
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    steps = []
    for _ in range(3):  # the first also sets the kernels up
        kept.clear()
        network.zero_grad()
        started = _clock(device)
        with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor), mixed_precision(device):
            value = loss(network(*inputs))
        predicted = _clock(device)
        value.backward()
        steps.append((_clock(device) - started, predicted - started))
        if device.type == "cpu" and sum(step for step, _ in steps) > _LONG_STEP_SECONDS:
            break

    for weight in weights:
        kept.pop(weight.untyped_storage().data_ptr(), None)
    training, predicting = min(steps)
    # Every weight has a copy from the best epoch; a trained one also a gradient and Adam's two moments.
    network_bytes = sum(weight.nbytes * (5 if weight.requires_grad else 2) for weight in weights)
    return Cost(training / cases, predicting / cases, sum(kept.values()) / cases, network_bytes)
