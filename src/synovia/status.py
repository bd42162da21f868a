"""How far a run has come. This reads the folder alone and needs no torch, so the book can ask too."""

import json
from dataclasses import dataclass
from typing import Literal

from safetensors import SafetensorError, safe_open

from synovia.locks import is_held
from synovia.progress import ProgressFile
from synovia.runs import FoldFiles, Run
from synovia.settings import Half

State = Literal["done", "running", "failed", "waiting"]


@dataclass(frozen=True)
class JobStatus:
    half: Half
    model: str
    fold: int
    state: State
    detail: str  # it can name paths and machines, so it is not for the book


def job_statuses(run: Run) -> list[JobStatus]:
    """The state of each training of the study, in the study's order."""
    return [
        JobStatus(*job, *_state(run.fold(*job), run.study.half(job[0]).epochs)) for job in run.study.jobs()
    ]


def remaining_steps(run: Run) -> list[str]:
    """What is left to do besides training."""
    if run.record.get("finished"):
        return []
    steps = []
    for half in run.study.halves:
        if half not in run.record or not run.cases_file(half).exists():
            steps.append(f"prepare the {half} data")
        if untested := [
            model for model in run.study.all_models(half) if not run.test_file(half, model).exists()
        ]:
            steps.append(f"test {', '.join(untested)}")
        if half not in run.record.get("analysed", []):
            steps.append(f"analyse the {half} models")
    return steps


def _state(files: FoldFiles, epochs: int) -> tuple[State, str]:
    if files.is_trained:
        return "done", ""
    if is_held(files.lock):
        progress = ProgressFile(files.progress).read()
        if progress and progress.chore:
            return "running", f"{progress.chore}, {progress.share:.0%}"
        epoch = min(epochs, int(progress.share * epochs) + 1) if progress else _saved_epochs(files) + 1
        worker = files.worker.read_text("utf-8") if files.worker.exists() else "starting"
        return "running", f"epoch {epoch} of {epochs}, {worker}"
    if files.failure.exists():
        return "failed", files.failure.read_text("utf-8", errors="replace").strip()
    saved = _saved_epochs(files)
    return "waiting", f"resumes after epoch {saved} of {epochs}" if saved else ""


def _saved_epochs(files: FoldFiles) -> int:
    try:
        with safe_open(files.checkpoint, "numpy") as checkpoint:
            return len(json.loads(checkpoint.metadata()["rows"]))
    except (OSError, SafetensorError):
        return 0
