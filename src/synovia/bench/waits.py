"""Time each thing that a user waits for, from preparing a study to using its models."""

import math
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import SimpleITK as sitk
import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional as F

from synovia.bench.epochs import ONE_EPOCH, sized
from synovia.bench.plan import Plan
from synovia.bench.timing import Call, seconds
from synovia.errors import JobError
from synovia.jobs import train_all
from synovia.phantom.cohort_files import write_phantoms
from synovia.phantom.volumes import render_sweep
from synovia.pipeline import train_and_test
from synovia.preparing import prepare_run
from synovia.report.benchmarks.results import Row, sides
from synovia.report.book import build_book
from synovia.runs import Run
from synovia.segmentation.model import build_study_network
from synovia.segmentation.networks.layers import FOREGROUND_PRIOR
from synovia.settings import HALVES
from synovia.study import load_study

NETWORK = "swindaf3d_fast"
PAPER_SCAN = (116, 277, 1083)  # frames, rows and columns of the paper's scans, before it resizes them


def time_waits(plan: Plan) -> Iterator[Row]:
    """A row for each wait. Each is timed once, with no warm-up, as a user meets it."""
    with TemporaryDirectory(prefix="synovia-bench-") as folder:
        yield time_segment(plan, Path(folder), PAPER_SCAN)
        yield from _time_study(plan, Path(folder))


def time_segment(plan: Plan, folder: Path, scan_size: tuple[int, int, int], *changes: str) -> Row:
    """``synovia segment`` on a phantom of ``scan_size``, with one untrained fold of the paper's recipe."""
    cohort = ["grading=null", "phantoms.volumes.size=[16, 48, 48]"]
    run = prepare_run(load_study("paper", [*ONE_EPOCH, *cohort, *changes]), folder / "untrained")
    settings, sweep = run.study.segmentation_settings, render_sweep(0, 0, size=scan_size, seed=0)
    scan = sitk.GetImageFromArray(sweep.voxels)
    scan.SetSpacing(sweep.spacing_mm[::-1])
    sitk.WriteImage(scan, folder / "scan.nii.gz")

    network = build_study_network(NETWORK, settings).to(plan.device)
    volume = F.adaptive_avg_pool3d(torch.from_numpy(sweep.voxels)[None, None].float(), settings.size)
    _find_a_share(network, ((volume - volume.mean()) / volume.std()).to(plan.device), sweep.mask.mean())
    files = run.fold("segmentation", NETWORK, 1)
    files.folder.mkdir(parents=True, exist_ok=True)
    save_file(network.state_dict(), files.weights)
    run.write_record(run.record | {"finished": True})

    arguments = run.path, folder / "scan.nii.gz", "--out", folder / "masks", "--network", NETWORK
    taken = seconds(partial(_command, "segment", *arguments), plan.device)
    share = pd.read_csv(folder / "masks" / "measurements.csv")["voxels"].item() / sweep.mask.size
    if not share:
        raise JobError("The untrained network found no synovium, so 'segment' skipped its measurements.")
    work = (
        f"one {sides(scan_size[::-1])} scan, one fold at {sides(settings.size)}, a mask of {share:.1%} of it"
    )
    return {"wait": "segment", "work": work, "seconds": taken}


@torch.no_grad()
def _find_a_share(network: nn.Module, volume: torch.Tensor, share: float) -> None:
    """Shift an untrained network's logits until it outlines ``share`` of ``volume``: none would save work."""
    threshold = float(np.quantile(network.eval()(volume).cpu().numpy(), 1 - share))
    prior = math.log(FOREGROUND_PRIOR / (1 - FOREGROUND_PRIOR))
    for weight in network.parameters():
        if (weight == prior).all():
            weight.sub_(threshold)


def _time_study(plan: Plan, folder: Path) -> Iterator[Row]:
    def timed(wait: str, work: str, call: Call) -> Row:
        return {"wait": wait, "work": work, "seconds": seconds(call, plan.device)}

    changes = [*ONE_EPOCH, *sized(plan.sizes[0]), "phantoms.volumes.count=12", "grading.batch_size=8"]
    phantoms = load_study("paper", changes)
    sheets = {half: write_phantoms(phantoms, half, folder / "phantoms") for half in HALVES}
    study = load_study("paper", [*changes, *(f"{half}.sheet={sheet}" for half, sheet in sheets.items())])
    out, views = folder / "run", f"{study.phantoms.views.count} views"
    cohort = f"{study.phantoms.volumes.count} volumes of {sides(plan.sizes[0])} and {views}"

    yield timed("prepare", cohort, partial(prepare_run, study, out))
    run = Run(out)
    yield timed("train", "one epoch of each half, with the notebooks' start-up", partial(train_all, run))
    for half, noun in zip(HALVES, ("volumes", "views"), strict=True):
        development = (run.cases(half)["split"] == "development").sum()
        work = f"{development} {noun}, augmented and validated"
        yield {"wait": f"{half}_epoch", "work": work, "seconds": run.history(half)["seconds"].item()}
    yield timed("score", "both test sets, and every analysis", partial(train_and_test, study, out))
    arguments = out, sheets["grading"], "--out", folder / "grades.csv"
    yield timed("grade", f"{views}, with attention pictures", partial(_command, "grade", *arguments))
    yield timed("book", "both halves", partial(build_book, Run(out)))


def _command(*arguments: object) -> None:
    """Run a command in a process of its own, so that its start-up counts."""
    done = subprocess.run(
        [sys.executable, "-P", "-m", "synovia", *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise JobError(f"'synovia {arguments[0]}' failed: {done.stderr.strip()}")
