"""Does a study that is killed again and again end as one left alone? python measure/killed.py [KILLS [SEED]]

The run that is left alone shows when each of its files appears. The other is killed with SIGKILL, with all
its children, at seeded moments between two such files, in every stage, and its command is then repeated.
"""

import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
from safetensors.numpy import load_file

STUDY = [
    "tiny",
    "--set=segmentation={networks: [unet3d, swindaf3d], width: 0.25, epochs: 6, schedule: cosine}",
    "--set=grading={backbones: [test_efficientnet], frozen_stages: 0, epochs: 6, learning_rate: 0.003}",
]
STAGES = ["training", "preparing", "testing", "training", "analysing", "training"]  # kills are dealt in turn
BOOK = ".book-*"
POLL_SECONDS = 0.02
TIMINGS = ["seconds", "memory_mb"]


def start(out: Path) -> subprocess.Popen[bytes]:
    with out.with_suffix(".log").open("a") as log:
        command = [sys.executable, "-m", "synovia", "run", *STUDY, "--out", str(out)]
        cpu_only = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
        return subprocess.Popen(command, stdout=log, stderr=log, env=cpu_only, start_new_session=True)


def finish(process: subprocess.Popen[bytes], out: Path) -> None:
    if process.wait():
        sys.exit(out.with_suffix(".log").read_text())


def watch(out: Path) -> dict[str, float]:
    """Run the study, and return when each file first appeared, up to the start of the book."""
    process, seen = start(out), dict[str, float]()
    while process.poll() is None and not any(out.glob(BOOK)):
        for folder, _, names in os.walk(out):
            for name in names:
                if not name.startswith(".") and not name.endswith((".lock", ".txt", ".ipynb")):
                    seen.setdefault(Path(folder, name).relative_to(out).as_posix(), time.monotonic())
        time.sleep(5 * POLL_SECONDS)
    seen[BOOK] = time.monotonic()
    finish(process, out)
    return seen


def choose_moments(seen: dict[str, float], kills: int, seed: int) -> list[tuple[str, str, float]]:
    """Each kill's stage, the file that it waits for, and the seconds that it waits after that."""
    names, chance = list(seen), random.Random(seed)
    gaps = dict(zip(names, np.diff([*seen.values(), time.monotonic()]), strict=True))
    stages, stage = {}, "preparing"
    for name in names[:-1]:
        if "/fold-" in name:
            stage = "training"
        elif stage != "preparing":
            stage = "testing" if name.endswith(("test.csv", "confidence.safetensors")) else "analysing"
        stages[name] = stage
    chosen = {BOOK: "building the book"}
    for stage in (STAGES * kills)[: kills - 1]:
        free = [name for name in stages if name not in chosen]
        free = [name for name in free if stages[name] == stage] or free
        (name,) = chance.choices(free, [gaps[name] for name in free])
        chosen[name] = stages[name]
    return [(chosen[name], name, chance.uniform(0, gaps[name] * 0.9)) for name in names if name in chosen]


def kill_after(out: Path, name: str, seconds: float) -> bool:
    """Whether the process was still alive to be killed."""
    # A checkpoint goes when its fold is finished.
    signs = [name, name.replace("checkpoint.safetensors", "history.csv")]
    process = start(out)
    while process.poll() is None and not any(any(out.glob(sign)) for sign in signs):
        time.sleep(POLL_SECONDS)
    time.sleep(seconds)
    if process.poll() is not None:
        finish(process, out)
        return False
    children = psutil.Process(process.pid).children(recursive=True)  # kernels have groups of their own
    os.killpg(process.pid, signal.SIGKILL)
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.kill()
    process.wait()
    return True


def contents(out: Path) -> dict[str, object]:
    """Every table without its timings, every array and all weights."""
    found: dict[str, object] = {}
    for path in (path for half in ("segmentation", "grading") for path in (out / half).rglob("*")):
        name = str(path.relative_to(out))
        if path.suffix == ".csv" and path.name != "splits.csv":  # which names the folder
            found[name] = pd.read_csv(path, dtype=str).drop(columns=TIMINGS, errors="ignore").to_csv()
        elif path.suffix == ".npz":
            with np.load(path) as arrays:
                found[name] = {key: array.tobytes() for key, array in arrays.items()}
        elif path.suffix == ".safetensors":
            found[name] = {key: array.tobytes() for key, array in load_file(path).items()}
    return found


def main(kills: int = 20, seed: int = 0) -> None:
    with TemporaryDirectory() as scratch:
        alone, killed = Path(scratch, "alone"), Path(scratch, "killed")
        landed, resumed = Counter[str](), 0
        for stage, name, seconds in choose_moments(watch(alone), kills, seed):
            landed[stage] += kill_after(killed, name, seconds)
            resumed += any(killed.rglob("checkpoint.safetensors"))
            print(f"{stage}: {seconds:.2f} s after {name}", flush=True)
        finish(start(killed), killed)
        expected, found = contents(alone), contents(killed)
        leftovers = [path.name for path in killed.rglob(".*") if killed / "book" not in path.parents]
    differing = sorted(name for name in expected | found if expected.get(name) != found.get(name))
    print(f"{landed.total()} kills {dict(landed)}; {resumed} left a checkpoint to resume")
    print(f"{len(expected)} files compared; differing: {differing}; leftovers: {leftovers}")
    sys.exit(bool(differing or leftovers))


main(*map(int, sys.argv[1:]))
