"""Carry the trainings' progress from their notebooks to the terminal, with the time left."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn

from synovia.settings import Half

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)

LOG_EVERY_SECONDS = 15

Job = tuple[Half, str, int]  # half, model, fold
Item = TypeVar("Item")

_job_file: ContextVar[Path | None] = ContextVar("job_file", default=None)


class Reading(NamedTuple):
    share: float  # that is done
    seconds: float  # that the whole should take
    chore: str  # what the job is doing ahead of its training; empty once it trains


class ProgressFile:
    """Written in the notebook's kernel and read outside it, so that notebooks hold no progress bars."""

    def __init__(self, path: Path, chore: str = "") -> None:
        self.path, self.chore = path, chore
        self._first: tuple[float, float] | None = None  # a resumed training does not start from nothing
        self._written = 0.0

    def __call__(self, share: float) -> None:
        now = time.monotonic()
        if not self._first:
            self._first, self._written = (now, share), now
        elif now - self._written >= 1 and share > self._first[1]:
            seconds = (now - self._first[0]) / (share - self._first[1])
            self.path.write_text(f"{share},{seconds},{self.chore}")
            self._written = now

    def read(self) -> Reading | None:
        """None before or amid a write."""
        try:
            share, seconds, chore = self.path.read_text().split(",")
            return Reading(float(share), float(seconds), chore)
        except (OSError, ValueError):
            return None


@contextmanager
def chores_reported_to(path: Path) -> Iterator[None]:
    """Meanwhile, ``counted`` writes to this progress file."""
    token = _job_file.set(path)
    try:
        yield
    finally:
        _job_file.reset(token)


def counted(items: Sequence[Item], chore: str) -> Iterator[Item]:
    """Yield ``items``, and tell the job that is running, if any, how far ``chore`` has come."""
    if (path := _job_file.get()) is None:
        yield from items
        return
    report = ProgressFile(path, chore)
    for done, item in enumerate(items):
        report(done / len(items))
        yield item
    path.unlink(missing_ok=True)


class StudyProgress:
    """Shows a bar for each running job, or a line now and then where the output is a log."""

    def __init__(self, jobs: Iterable[Job]) -> None:
        labels = {job: f"{job[1]}, fold {job[2]}" for job in jobs}
        self._labels = {job: f"[{n}/{len(labels)}] {labels[job]}" for n, job in enumerate(labels, 1)}
        self._shares_left = dict.fromkeys(labels, 1.0)
        self._seconds: dict[str, float] = {}  # what a fold of each model takes
        self._tasks: dict[Job, TaskID] = {}
        self._logged: dict[Job, float] = {}
        self._bars = Progress(
            TextColumn("{task.fields[label]}", markup=False),
            BarColumn(bar_width=20),
            TaskProgressColumn(),
            TextColumn("{task.description}"),
            console=console,
            transient=True,
            disable=not console.is_interactive,
        )

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bars.disable:
            self._bars.stop()

    def show(self, running: Mapping[Job, Path]) -> None:
        """``running`` has the progress file of every job that is training now."""
        for job in self._tasks.keys() - running.keys():
            self._bars.remove_task(self._tasks.pop(job))
        for job in running.keys() - self._tasks.keys():
            self._tasks[job] = self._bars.add_task("starting", total=1, label=self._labels[job])

        for job, path in running.items():
            if not path.exists():  # as it is again after a chore
                self._bars.update(self._tasks[job], completed=0, description="starting")
        states = {job: state for job, path in running.items() if (state := ProgressFile(path).read())}
        for job, (share, seconds, chore) in states.items():
            if not chore:  # which is done once, and says nothing of the other folds' time
                self._shares_left[job], self._seconds[job[1]] = 1 - share, seconds
        for job, (share, seconds, chore) in states.items():
            own = (1 - share) * seconds
            left = f"{_clock(own)} left"
            if chore:
                left += f" {chore}"
            else:
                left += f", about {_clock(max(own, self._work_left() / len(running)))} in all"
            self._bars.update(self._tasks[job], completed=share, description=left)
            if self._bars.disable and time.monotonic() >= self._logged.get(job, 0):
                console.print(f"{self._labels[job]}: {share:.0%}, {left}")
                self._logged[job] = time.monotonic() + LOG_EVERY_SECONDS

    def finish(self, job: Job, *, trained: bool) -> None:
        del self._shares_left[job]
        outcome = "done" if trained else "failed"
        if job in self._tasks:
            task = next(task for task in self._bars.tasks if task.id == self._tasks[job])
            outcome += f" {'in' if trained else 'after'} {_clock(task.elapsed or 0)}"
            self._bars.remove_task(self._tasks.pop(job))
        console.print(f"{self._labels[job]}: {outcome}")

    def _work_left(self) -> float:
        """In seconds. A model that has not run yet is taken to need as long as the others' average."""
        typical = sum(self._seconds.values()) / len(self._seconds)
        return sum(share * self._seconds.get(job[1], typical) for job, share in self._shares_left.items())


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
