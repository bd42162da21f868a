"""Batches whose order and augmentation follow from a seed alone, whatever the number of workers."""

from collections.abc import Iterator
from typing import Any

import psutil
import torch
from torch.utils.data import DataLoader, Dataset, Sampler

MOST_TRAINING_WORKERS, MOST_VALIDATION_WORKERS = 8, 2


class Draws(Sampler[tuple[int, int]]):
    """Yields each case's index and a seed for its augmentation."""

    def __init__(self, count: int, *, shuffle: bool) -> None:
        self.count, self.shuffle = count, shuffle
        self.generator = torch.Generator()

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[tuple[int, int]]:
        order = (
            torch.randperm(self.count, generator=self.generator) if self.shuffle else torch.arange(self.count)
        )
        seeds = torch.randint(2**32, (self.count,), generator=self.generator)
        yield from zip(order.tolist(), seeds.tolist(), strict=True)


class Seeded(Dataset):
    """Reads a case under its own seed. Lasting workers would otherwise carry a state that nobody can save."""

    def __init__(self, cases: Any) -> None:
        self.cases = cases

    def __getitem__(self, draw: tuple[int, int]) -> Any:
        index, seed = draw
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return self.cases[index]


class Batches:
    def __init__(self, cases: Any, batch_size: int, device: torch.device, *, shuffle: bool) -> None:
        workers = min(spare_cores(device), MOST_TRAINING_WORKERS if shuffle else MOST_VALIDATION_WORKERS)
        self._draws = Draws(len(cases), shuffle=shuffle)
        self._loader = DataLoader(
            Seeded(cases),
            batch_size,
            sampler=self._draws,
            num_workers=workers,
            persistent_workers=workers > 0,
            pin_memory=device.type == "cuda",
            generator=torch.Generator(),  # or starting the workers would draw from the network's generator
        )

    def __len__(self) -> int:
        return len(self._loader)

    def drawn_with(self, seed: int) -> Iterator[list[torch.Tensor]]:
        self._draws.generator.manual_seed(seed)
        return iter(self._loader)


def spare_cores(device: torch.device) -> int:
    """The cores that are free to load batches. On the CPU they would only be taken from the network.

    A scheduler narrows the affinity, and jobs that share a machine are each given a number of threads.
    """
    if device.type != "cuda":
        return 0
    return max(1, min(torch.get_num_threads(), len(psutil.Process().cpu_affinity())) - 1)
