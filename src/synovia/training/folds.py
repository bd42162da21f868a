"""Train one model on one fold of a run: the job that is the same in a notebook, on a GPU and on a cluster."""

import gc
import json
import os
import platform
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from synovia.environment import describe_environment
from synovia.errors import InputError, suggest
from synovia.locks import waiting_for
from synovia.outputs import PARTIAL, atomic, remove_leftovers
from synovia.progress import ProgressFile, chores_reported_to, console
from synovia.resources import explaining_exhaustion
from synovia.runs import FoldFiles, Run, write_table
from synovia.settings import Half, Training
from synovia.training.checkpoints import write_tensors
from synovia.training.loop import Task, Trainer
from synovia.training.recomputing import recompute_activations

# (run, model, training cases, validation cases) -> Task
TaskBuilder = Callable[[Run, str, pd.DataFrame, pd.DataFrame], Task]


def train_fold(
    run: Run, half: Half, model: str, fold: int, build_task: TaskBuilder
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Train ``model`` on one fold, as far as that is not done; return its history and validation rows."""
    if (half, model, fold) not in run.study.jobs():
        jobs = [f"{name} fold {number}" for of_half, name, number in run.study.jobs() if of_half == half]
        raise InputError(f"The study has no {half} job '{model} fold {fold}'. {suggest(model, jobs)}")

    files, seed = run.fold(half, model, fold), run.study.seed + fold
    with explaining_exhaustion(), waiting_for(files.lock, f"{model} fold {fold}"):
        with waiting_for(run.record_lock, "preparing the run"):
            _claim(run, half, model, files)
        if not files.is_trained:
            cases = run.cases_for(half, model).query("split == 'development'")
            training, validation = cases[cases["fold"] != fold], cases[cases["fold"] == fold]
            build = partial(build_task, run, model, training, validation)
            _train_within_memory(build, run.study.half(half), seed, files, validation["case"])
        for path in (files.checkpoint, files.progress, files.worker, files.failure):
            path.unlink(missing_ok=True)
        return pd.read_csv(files.history), pd.read_csv(files.validation)


def load_weights(network: nn.Module, files: FoldFiles, device: torch.device) -> nn.Module:
    """Give ``network`` a fold's saved weights and make it ready to predict."""
    if not files.weights.exists():
        raise InputError(f"{files.weights} is missing. Use the whole folder that 'synovia run' wrote.")
    try:
        network.load_state_dict(load_file(files.weights))
    except SafetensorError as error:
        raise InputError(f"{files.weights} is not a safetensors file ({error}). Copy it again.") from None
    except RuntimeError as error:
        raise InputError(
            f"{files.weights} does not fit the network as this Synovia builds it. Use the versions in "
            f"{files.attempts}, or delete {files.folder.parent} and repeat the 'synovia run' command."
        ) from error
    return network.to(device).eval()


def _claim(run: Run, half: Half, model: str, files: FoldFiles) -> None:
    """Make sure that the folder still holds ``run``'s study. It cannot change while the fold is locked."""
    record, name = Run(run.path).record, run.name_of(files.folder)
    if record.get("fingerprints", {}).get(name) != run.record.get("fingerprints", {}).get(name):
        raise InputError(f"{run.path} was given other settings or scans after it was opened. Start again.")
    if files.is_trained:
        return
    files.folder.mkdir(parents=True, exist_ok=True)
    remove_leftovers(files.folder, f"{PARTIAL}*.safetensors")
    # If the fold was deleted, what was made from it belongs to other weights.
    analysed = [other for other in record.get("analysed", []) if other != half]
    run.write_record(record | {"finished": False, "analysed": analysed})
    run.test_file(half, model).unlink(missing_ok=True)


def _train_within_memory(
    build: Callable[[], Task], settings: Training, seed: int, files: FoldFiles, codes: pd.Series
) -> None:
    """If the GPU's memory runs out, go on from the checkpoint with activations recomputed."""

    def attempt(shortage: str | None) -> None:
        torch.manual_seed(seed)
        with chores_reported_to(files.progress):
            task = build()
        if shortage:
            if not recompute_activations(task.network):
                raise torch.OutOfMemoryError(shortage)
            console.print("The GPU's memory is short, so activations are recomputed, which is slower.")
        _note_attempt(files, seed, recomputing=bool(shortage))
        _train(Trainer(task, settings), files, codes)

    try:
        return attempt(None)
    except torch.OutOfMemoryError as error:
        shortage = str(error)
    gc.collect()  # only now, since the error's traceback held on to the tensors
    torch.cuda.empty_cache()
    return attempt(shortage)


def _train(trainer: Trainer, files: FoldFiles, codes: pd.Series) -> None:
    history, best_weights = trainer.fit(ProgressFile(files.progress), files.checkpoint)
    last = trainer.tabulate()
    trainer.network.load_state_dict(best_weights)
    best = last if history["kept"].iloc[-1] else trainer.tabulate()

    rows = [
        table.assign(checkpoint=name, case=codes.to_numpy())
        for name, table in (("best", best), ("last", last))
    ]
    write_tensors(best_weights, files.weights)
    write_table(pd.concat(rows), files.validation)
    write_table(history, files.history)


def _note_attempt(files: FoldFiles, seed: int, *, recomputing: bool) -> None:
    """A fold can be resumed on another machine, so each attempt records its own."""
    attempts = json.loads(files.attempts.read_bytes()) if files.attempts.exists() else []
    attempts.append({"seed": seed, "recomputes_activations": recomputing} | describe_environment())
    _write_text(json.dumps(attempts, indent=1), files.attempts)
    slower = ", recomputing activations for lack of memory" if recomputing else ""
    _write_text(f"on {platform.node()} (process {os.getpid()}){slower}", files.worker)


def _write_text(text: str, path: Path) -> None:
    with atomic(path) as unfinished:
        unfinished.write_text(text, "utf-8")
