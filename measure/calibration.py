"""What calibration buys, on development patients alone: python measure/calibration.py RUN...

Each fold in turn stands in for new patients. The other folds are trained again without it, calibrate
the model, and grade it together. Give runs of the best recipe, whose heads train in seconds.
"""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd
import torch

from synovia.grading.calibration import calibrate, fit_scaling, patient_shares
from synovia.grading.intervals import view_mean
from synovia.grading.metrics import PROBABILITIES
from synovia.grading.task import grading_task
from synovia.report.style import with_interval
from synovia.runs import Run
from synovia.training import Trainer


def log_losses(run: Run) -> Iterator[pd.DataFrame]:
    # Without patience, since stopping early would let the new patients choose the epoch.
    settings = run.study.grading_settings.model_copy(update={"patience": None})
    cases = run.cases("grading").query("split == 'development'")
    for outer, new in cases.groupby("fold"):
        known, out_of_fold, by_fold = cases[cases["fold"] != outer].sort_values("fold"), [], []
        for fold, validation in known.groupby("fold"):
            torch.manual_seed(run.study.seed + fold)
            training, graded = known[known["fold"] != fold], pd.concat([validation, new])
            trainer = Trainer(grading_task(run, settings.backbones[0], training, graded), settings)
            trainer.fit(lambda _: None)
            probabilities = trainer.tabulate()[PROBABILITIES].to_numpy()
            out_of_fold.append(probabilities[: len(validation)])
            by_fold.append(probabilities[len(validation) :])
        shares = patient_shares(known["patient"])
        scaling = fit_scaling(np.concatenate(out_of_fold), known["grade"].to_numpy(), shares)
        kinds = {"as trained": np.mean(by_fold, axis=0), "calibrated": calibrate(np.stack(by_fold), *scaling)}
        yield new.assign(**{kind: -np.log(p[range(len(new)), new["grade"]]) for kind, p in kinds.items()})


for path in sys.argv[1:]:
    views = pd.concat(log_losses(Run(path)))
    views["change"] = views["calibrated"] - views["as trained"]
    print(f"{path}: log loss on {len(views)} views of {views['patient'].nunique()} patients; 95% intervals")
    for kind in ("as trained", "calibrated", "change"):
        print(f"  {kind}: {with_interval(view_mean(views, views[kind]))}")
