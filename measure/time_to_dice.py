"""How long the best recipe and a plain MONAI DynUNet each train to reach a validation Dice.

Usage: python measure/time_to_dice.py STUDY [KEY=VALUE ...]
as in: python measure/time_to_dice.py data/studies/hippocampus.yml segmentation.sheet=PATH/volumes.csv

Both train on fold 1, through the same loop and on the same patches, and are scored on each scan's own grid.
The patches' shifts are their only augmentation, since more does not pay in so short a training.
Each length is a training of its own, since the rate decays to zero at its end. Validation is not timed.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from monai.networks.nets import DynUNet
from torch.utils.data import Subset

from synovia.data.cohorts import load_prepared
from synovia.preparing import prepare_run
from synovia.runs import Run
from synovia.segmentation.cohort import read_case
from synovia.segmentation.metrics import dice
from synovia.segmentation.patches import Windowed
from synovia.segmentation.preparation import Grid
from synovia.segmentation.task import segmentation_task
from synovia.study import load_study
from synovia.training import Trainer

TARGET = 0.90
EPOCHS = (2, 3, 4, 6, 8)
DYNUNET_SETTINGS = {"optimiser": "adamw", "learning_rate": 4e-3, "weight_decay": 0.01}


def dynunet() -> DynUNet:
    return DynUNet(3, 1, 1, [3] * 4, [1, 2, 2, 2], [2] * 3, filters=[16, 32, 64, 128], norm_name="batch").to(
        memory_format=torch.channels_last_3d
    )


def train(run: Run, name: str, epochs: int) -> tuple[float, float]:
    """The seconds that the training took, and its validation Dice."""
    settings = run.study.segmentation_settings
    settings = settings.model_copy(update={"epochs": epochs, "warmup_epochs": epochs / 20})
    cases = run.cases("segmentation").query("split == 'development'").merge(run.files("segmentation"))
    training, validation = cases.query("fold != 1"), cases.query("fold == 1")
    torch.manual_seed(run.study.seed)
    task = replace(segmentation_task(run, settings.networks[0], training, validation), augment=None)
    if name == "dynunet":
        task = replace(task, network=Windowed(dynunet(), settings.patch or settings.size))
        settings = settings.model_copy(update=DYNUNET_SETTINGS)
    trainer = Trainer(replace(task, validation_set=Subset(task.validation_set, [0])), settings)
    started = time.perf_counter()
    trainer.fit(lambda _: None)
    seconds = time.perf_counter() - started

    grid, scores = Grid.of(settings, run.record["segmentation"]["orientation"]), []
    for case in validation.itertuples():
        scan, reference = read_case(case.image_file, case.mask_file, settings)
        image = torch.from_numpy(*load_prepared(run, case.prepared, ["image"])).to(trainer.device)
        with torch.no_grad():
            probability = trainer.network.eval()(image[None, None])[0, 0].sigmoid().cpu().numpy()
        scores.append(dice(reference, grid.restore(probability, scan)))
    return seconds, float(np.mean(scores))


def time_to_target(run: Run, name: str) -> str:
    """Lengthen the training until it reaches the target, and interpolate between the last two lengths."""
    results: list[tuple[float, float]] = []
    for epochs in EPOCHS:
        seconds, score = train(run, name, epochs)
        print(f"{name}: {epochs} epochs, {seconds:.1f} s, Dice {score:.4f}", flush=True)
        results.append((score, seconds))
        if score >= TARGET:
            between = np.interp(TARGET, *zip(*results[-2:], strict=True))
            return f"{name} reaches {TARGET} in {seconds:.1f} s ({between:.1f} s by interpolation)"
    return f"{name} does not reach {TARGET} in {seconds:.1f} s"


with tempfile.TemporaryDirectory(prefix="synovia-") as folder:
    prepared = prepare_run(load_study(sys.argv[1], sys.argv[2:]), Path(folder))
    print(f"On {torch.get_num_threads()} thread(s)")
    print(*[time_to_target(prepared, name) for name in ("best", "dynunet")], sep="\n")
