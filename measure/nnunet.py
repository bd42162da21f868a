"""nnU-Net on a run's own split, trained on the CPU for a fixed time and scored with our Dice.

Usage: python measure/nnunet.py RUN ENVIRONMENT OUT [--minutes 60] [--threads 2]

ENVIRONMENT is a virtual environment with nnunetv2, and OUT a new folder. nnU-Net gets every development
scan in one training, which is its best use of a short time. Only the training counts towards --minutes,
which are of processor time for each thread, so that other work on the machine takes nothing from it.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

DATASET, CONFIGURATION = "Dataset001_Run", "3d_fullres"


def convert(run_folder: Path, out: Path, most_tests: int | None) -> None:
    """Write the scans and their one-label masks as nnU-Net wants them, all in the run's orientation."""
    import numpy as np

    from synovia import Run
    from synovia.data.volume_files import write_nifti
    from synovia.segmentation.cohort import read_case
    from synovia.segmentation.preparation import Grid

    run, folder = Run(run_folder), out / "raw" / DATASET
    settings = run.study.segmentation_settings
    grid = Grid.of(settings, run.record["segmentation"]["orientation"])
    cases = run.cases("segmentation").merge(run.files("segmentation"))
    development, test = cases.query("split == 'development'"), cases.query("split == 'test'")[:most_tests]
    for ending, part in (("Tr", development), ("Ts", test)):
        for kind in ("images", "labels"):
            (folder / f"{kind}{ending}").mkdir(parents=True)
        for case in part.itertuples():
            scan, mask = read_case(case.image_file, case.mask_file, settings)
            affine = np.diag([*np.nan_to_num(grid.steps_mm(scan), nan=1)[::-1], 1])[:, [2, 1, 0, 3]]
            for name, voxels in (
                (f"images{ending}/{case.case}_0000", scan.voxels.astype(np.float32)),
                (f"labels{ending}/{case.case}", mask.astype(np.uint8)),
            ):
                write_nifti(folder / f"{name}.nii.gz", grid.upright(voxels, scan), scan.spacing_mm, affine)
    description = {
        "channel_names": {"0": "scan"},
        "labels": {"background": 0, "target": 1},
        "numTraining": len(development),
        "file_ending": ".nii.gz",
    }
    (folder / "dataset.json").write_text(json.dumps(description))


def train_and_predict(out: Path, minutes: float, threads: int) -> None:
    """Runs in nnU-Net's environment: its own planning, steps and prediction, and a decay by the clock."""
    import torch
    from nnunetv2.experiment_planning import plan_and_preprocess_api as planning
    from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor
    from nnunetv2.run.run_training import get_trainer_from_args

    planning.extract_fingerprints([1], num_processes=1, verbose=False)
    planning.preprocess([1], planning.plan_experiments([1]), [CONFIGURATION], [1])
    os.environ["nnUNet_n_proc_DA"] = "0"  # noqa: SIM112  # no workers, so no more cores than it is given
    cpu = torch.device("cpu")
    trainer = get_trainer_from_args(DATASET, CONFIGURATION, "all", device=cpu)
    trainer.on_train_start()
    trainer.network.train()
    torch.set_num_threads(threads)
    started, steps = time.process_time(), 0
    while (done := (time.process_time() - started) / (60 * minutes * threads)) < 1:
        trainer.lr_scheduler.step(done * trainer.num_epochs)
        trainer.train_step(next(trainer.dataloader_train))
        steps += 1
    trainer.save_checkpoint(str(Path(trainer.output_folder, "checkpoint_final.pth")))
    print(f"nnU-Net took {steps} steps of {trainer.batch_size} patches", flush=True)

    predictor = nnUNetPredictor(device=cpu, perform_everything_on_device=False, allow_tqdm=False)
    predictor.initialize_from_trained_model_folder(trainer.output_folder_base, use_folds=["all"])
    (out / "predicted").mkdir()
    predictor.predict_from_files_sequential(str(out / "raw" / DATASET / "imagesTs"), str(out / "predicted"))


def score(out: Path) -> None:
    import pandas as pd

    from synovia import read_volume
    from synovia.segmentation.metrics import dice

    scores = {
        path.name.removesuffix(".nii.gz"): dice(
            read_volume(path).voxels > 0, read_volume(out / "predicted" / path.name).voxels > 0
        )
        for path in sorted((out / "raw" / DATASET / "labelsTs").iterdir())
    }
    table = pd.Series(scores, name="dice").rename_axis("case")
    table.to_csv(out / "test.csv")
    print(
        f"nnU-Net's mean Dice on {len(table)} test scans: {table.mean():.4f}. Each is in {out / 'test.csv'}"
    )


parser = argparse.ArgumentParser(description=__doc__)
for name in ("run", "environment", "out"):
    parser.add_argument(name, type=Path)
parser.add_argument("--minutes", type=float, default=60)
parser.add_argument("--threads", type=int, default=2)
parser.add_argument("--tests", type=int, help="predict only this many test scans, to try the script out")
parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)

if __name__ == "__main__":  # nnU-Net's preprocessing starts processes that import this file
    options = parser.parse_args()
    out = options.out.resolve()
    if options.inside:
        train_and_predict(out, options.minutes, options.threads)
    else:
        convert(options.run, out, options.tests)
        variables = {f"nnUNet_{name}": str(out / name) for name in ("raw", "preprocessed", "results")}
        variables |= dict.fromkeys(
            ["OMP_NUM_THREADS", "nnUNet_def_n_proc", "nnUNet_n_proc_DA"], str(options.threads)
        )
        command = [options.environment / "bin/python", __file__, *sys.argv[1:], "--inside"]
        subprocess.run(command, env=os.environ | variables, check=True)
        score(out)
