"""Time predictions and training steps of our networks and their peers, with the memory that they take."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from synovia.bench.plan import Plan, Size
from synovia.bench.timing import (
    Call,
    autocast,
    dtype_name,
    interleave,
    is_out_of_memory,
    seconds_and_bytes,
    within_free_memory,
)
from synovia.progress import console
from synovia.report.benchmarks.results import PEERS, Row, sides
from synovia.segmentation.costs import MEGABYTE, count
from synovia.segmentation.losses import segmentation_loss
from synovia.segmentation.networks import build_network

LAYOUTS = {"contiguous": torch.contiguous_format, "channels-last": torch.channels_last_3d}


class Bare:
    """A network and one batch that is on the device already: no loading, augmentation or scoring."""

    def __init__(
        self, network: nn.Module, loss: Callable[[Any, Tensor], Tensor], volume: Tensor, dtype: torch.dtype
    ) -> None:
        self.network, self.loss, self.dtype = network.to(volume.device), loss, dtype
        self.volume, self.target = volume, (volume > 2).float()
        self.optimiser = torch.optim.Adam(network.parameters(), lr=1e-4, weight_decay=1e-4, fused=True)
        self.scaler = torch.amp.GradScaler(volume.device.type, enabled=dtype == torch.float16)

    def inference(self) -> Tensor:
        with torch.inference_mode(), autocast(self.volume.device, self.dtype):
            return self.network.eval()(self.volume)

    def training(self) -> None:
        with autocast(self.volume.device, self.dtype):
            outputs = self.network.train()(self.volume)
        self.scaler.scale(self.loss(outputs, self.target)).backward()
        self.scaler.step(self.optimiser)
        self.scaler.update()
        self.optimiser.zero_grad()

    def held_bytes(self, part: str) -> int:
        """What stays allocated between calls: the weights, the batch, and Adam's two averages."""
        averages = [value for state in self.optimiser.state.values() for value in state.values()]
        batch = [self.volume, self.target] if part == "training" else [self.volume]
        tensors = [*self.network.parameters(), *self.network.buffers(), *batch, *averages]
        return sum(tensor.nbytes for tensor in tensors)

    def start_optimiser(self) -> None:
        """Have Adam allocate its averages now, so that the first step's memory is that of any other."""
        for weight in self.network.parameters():
            weight.grad = torch.zeros_like(weight)
        self.optimiser.step()
        self.optimiser.zero_grad()


@dataclass(frozen=True)
class WarmedUp:
    call: Call
    layout: str
    seconds: float
    memory_mb: float


def time_networks(plan: Plan, part: str) -> Iterator[Row]:
    """A row for each size, network and precision. ``part`` is ``"inference"`` or ``"training"``."""
    for size in plan.sizes:
        rows, calls = [], []
        for name in plan.networks(part):
            for dtype in plan.precisions:
                row: Row = {"network": name, "size": list(size), "precision": dtype_name(dtype)}
                console.print(f"  warming up {name} at {sides(size)}, {row['precision']}")
                layouts = list(LAYOUTS) if name in PEERS else ["channels-last"]
                trials = [_warm_up(name, size, layout, dtype, part, plan.device) for layout in layouts]
                if not (best := min(filter(None, trials), key=lambda trial: trial.seconds, default=None)):
                    yield row | {"fits": False}
                    continue
                if name not in PEERS:
                    row["giga_macs"] = count(partial(build_network, name, size), size)["giga_macs"]
                rows.append(row | {"fits": True, "layout": best.layout, "memory_mb": best.memory_mb})
                calls.append(best.call)
        console.print("  timing them in turn")
        with within_free_memory(plan.device):
            timed = interleave(calls, plan.repeats, plan.device)
        for row, timings in zip(rows, timed, strict=True):
            yield row | {"seconds": timings}


def _warm_up(
    name: str, size: Size, layout: str, dtype: torch.dtype, part: str, device: torch.device
) -> WarmedUp | None:
    """Run a network until its kernels are chosen, and measure its memory. None if it does not fit."""
    try:
        with within_free_memory(device):
            bare = _build(name, size, layout, dtype, device)
            if part == "training":
                bare.start_optimiser()
            call = getattr(bare, part)
            taken, allocated = seconds_and_bytes(call, device)
            if device.type == "cuda" or taken < 1:  # Only then does choosing kernels weigh.
                taken, allocated = seconds_and_bytes(call, device)
    except (RuntimeError, MemoryError) as error:
        if is_out_of_memory(error):
            return None
        raise
    return WarmedUp(call, layout, taken, (bare.held_bytes(part) + allocated) / MEGABYTE)


def _build(name: str, size: Size, layout: str, dtype: torch.dtype, device: torch.device) -> Bare:
    volume = torch.randn(1, 1, *size, device=device)
    if name not in PEERS:
        return Bare(build_network(name, size), segmentation_loss, volume, dtype)
    from synovia.bench.peers import BUILDERS, peer_loss

    memory_format = LAYOUTS[layout]
    network = BUILDERS[name]().to(memory_format=memory_format)
    return Bare(network, peer_loss, volume.to(memory_format=memory_format), dtype)
