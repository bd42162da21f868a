"""What each network costs to run on one volume: the segmentation paper's Table 4, measured here."""

import time
import weakref
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from statistics import median
from typing import Any

import pandas as pd
import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import FlopCounterMode

from synovia.devices import choose_device, describe_hardware, mixed_precision, precision
from synovia.runs import Run, write_table
from synovia.segmentation.model import build_study_network
from synovia.segmentation.networks import PAPER_SIZE, build_network

MEGABYTE = 2**20
# A prediction is timed at least this often, and again for as long as these seconds last.
_TIMINGS, _TIMING_SECONDS = 3, 0.2


def save_costs(run: Run) -> None:
    """Save a row per network: its costs as the study builds it, and its counts as the paper does."""
    settings, device, hardware = run.study.segmentation_settings, choose_device(), describe_hardware()
    rows = []
    for model in run.study.models("segmentation"):
        build = partial(build_study_network, model, settings)
        paper = {f"paper_{name}": value for name, value in _paper_counts(model).items()}
        rows.append({"model": model} | count(build, settings.size) | measure(build(), settings.size) | paper)
    # A run can be resumed on another machine, so the table names its own.
    table = pd.DataFrame(rows).assign(**hardware, precision=str(precision(device)).removeprefix("torch."))
    write_table(table, run.table_file("segmentation", "costs"))


def count(build: Callable[[], nn.Module], size: Sequence[int]) -> dict[str, float]:
    """A network's ``parameters``, and ``giga_macs`` for one volume. It runs on shapes alone, with no data."""
    with torch.device("meta"):
        network, volume = build().eval().requires_grad_(False), torch.empty(1, 1, *size)
    with FlopCounterMode(display=False) as counter:
        network(volume)
    parameters = sum(weight.numel() for weight in network.parameters())
    return {"parameters": parameters, "giga_macs": counter.get_total_flops() / 2e9}


def measure(network: nn.Module, size: Sequence[int]) -> dict[str, float]:
    """Peak ``memory_mb``, weights and volume included, and median ``seconds`` to predict one volume."""
    device = choose_device()
    on_gpu = device.type == "cuda"
    held_by_others = torch.cuda.memory_allocated() if on_gpu else 0
    network, volume = network.to(device).eval(), torch.randn(1, 1, *size, device=device)

    def timed_prediction() -> float:
        started = time.perf_counter()
        with torch.inference_mode(), mixed_precision(device):
            network(volume)
        if on_gpu:
            torch.cuda.synchronize()
        return time.perf_counter() - started

    timed_prediction()  # The first chooses kernels and fills caches.
    if on_gpu:
        torch.cuda.reset_peak_memory_stats()
        timed_prediction()
        peak = torch.cuda.max_memory_allocated() - held_by_others
    else:
        with _LiveTensors([volume, *network.parameters(), *network.buffers()]) as live:
            timed_prediction()
        peak = live.peak
    seconds: list[float] = []
    while len(seconds) < _TIMINGS or sum(seconds) < _TIMING_SECONDS:
        seconds.append(timed_prediction())
    return {"memory_mb": peak / MEGABYTE, "seconds": median(seconds)}


@cache
def _paper_counts(model: str) -> dict[str, float]:
    return count(partial(build_network, model), PAPER_SIZE)


class _LiveTensors(TorchDispatchMode):
    """Follows the bytes of every tensor from its making to its release, which the CPU's allocator does not.

    Scratch space inside a kernel is not seen.
    """

    def __init__(self, existing: Iterable[Tensor]) -> None:
        super().__init__()
        self.live: dict[int, int] = {}
        self.peak = 0
        self._follow(existing)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        self._follow(result if isinstance(result, tuple | list) else [result])
        return result

    def _follow(self, values: Iterable[object]) -> None:
        for storage in (value.untyped_storage() for value in values if isinstance(value, Tensor)):
            if id(storage) not in self.live:  # Views share their storage.
                self.live[id(storage)] = storage.nbytes()
                weakref.finalize(storage, self.live.pop, id(storage))
                self.peak = max(self.peak, sum(self.live.values()))
