"""Carry a training's progress from its notebook to the terminal, with the time left."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)

LOG_EVERY_SECONDS = 15


class ProgressFile:
    """Written in the notebook's kernel and read outside it, so that notebooks hold no progress bars."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._started = self._written = time.monotonic()

    def __call__(self, share: float) -> None:
        now = time.monotonic()
        if now - self._written >= 1:
            self.path.write_text(f"{share} {(now - self._started) / share}")
            self._written = now

    def read(self) -> tuple[float, float] | None:
        """The share done and the seconds that the whole should take; None before or amid a write."""
        try:
            share, seconds = map(float, self.path.read_text().split())
        except (OSError, ValueError):
            return None
        return share, seconds


class StudyProgress:
    """Shows a bar for the running job, or a line now and then where the output is a log."""

    def __init__(self, models: list[str]) -> None:
        """``models`` names the model of every job to come, in order."""
        self._waiting = list(models)
        self._total = len(models)
        self._seconds: dict[str, float] = {}

    def time_left(self, model: str, share: float, seconds: float) -> str:
        """A model that has not run yet is taken to need as long as the others' average."""
        known = {model: seconds} | self._seconds
        typical = sum(known.values()) / len(known)
        job = (1 - share) * seconds
        study = job + sum(known.get(waiting, typical) for waiting in self._waiting)
        return f"{_clock(job)} left, about {_clock(study)} in all"

    @contextmanager
    def job(self, name: str, progress_file: ProgressFile) -> Iterator[None]:
        model = self._waiting.pop(0)
        label = f"[{self._total - len(self._waiting)}/{self._total}] {name}"
        finished = threading.Event()
        bar = Progress(
            TextColumn(label, markup=False),
            BarColumn(bar_width=20),
            TaskProgressColumn(),
            TextColumn("{task.description}"),
            console=console,
            transient=True,
            disable=not console.is_interactive,
        )
        task = bar.add_task("starting", total=1)

        def watch() -> None:
            logged = -float("inf")
            while not finished.wait(0.5):
                if state := progress_file.read():
                    left = self.time_left(model, *state)
                    bar.update(task, completed=state[0], description=left)
                    if bar.disable and time.monotonic() - logged > LOG_EVERY_SECONDS:
                        console.print(f"{label}: {state[0]:.0%}, {left}")
                        logged = time.monotonic()

        started = time.monotonic()
        watcher = threading.Thread(target=watch)
        with bar:
            watcher.start()
            try:
                yield
            finally:
                finished.set()
                watcher.join()
        self._seconds[model] = time.monotonic() - started
        console.print(f"{label}: done in {_clock(self._seconds[model])}")


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
