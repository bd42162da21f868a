"""How far a run's ranges and flags hold: python measure/confidence.py RUN [FOREIGN_SHEET...]

A foreign sheet lists pictures of something else, under the heading grey or image. All should be flagged.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from synovia.grading.calibration import CALIBRATED
from synovia.grading.intervals import view_mean
from synovia.grading.metrics import PROBABILITIES
from synovia.grading.new_views import grade_views
from synovia.report.style import with_interval
from synovia.runs import Run

run = Run(sys.argv[1])
model = run.best_model("grading")
cases = run.test("grading").query("model == @model")
right = cases["predicted"] == cases["grade"]
figures = {
    "coverage": cases["grade"].between(cases["grade_low"], cases["grade_high"]),
    "mean width, in grades": cases["grade_high"] - cases["grade_low"] + 1,
    "flagged as unfamiliar": cases["unfamiliar"],
    "flagged as the folds disagree": cases["folds_disagree"],
    "accuracy": right,
}
for kind, columns in {"as trained": PROBABILITIES, "calibrated": CALIBRATED}.items():
    probabilities = cases[columns].to_numpy()
    figures[f"confidence, {kind}"] = probabilities[range(len(cases)), cases["predicted"]]
    figures[f"log loss, {kind}"] = -np.log(probabilities[range(len(cases)), cases["grade"]])

print(f"{model}, {len(cases)} held-out views of {cases['patient'].nunique()} patients; 95% intervals")
for name, values in figures.items():
    print(f"  {name}: {with_interval(view_mean(cases, values))}")

for sheet in map(Path, sys.argv[2:]):
    names = pd.read_csv(sheet).rename(columns={"image": "grey"})["grey"]
    with tempfile.TemporaryDirectory() as folder:
        pictures = [sheet.parent / name for name in names]
        graded = grade_views(run, pictures, Path(folder, "grades.csv"), attention=False)
    flagged, lowest = graded["unfamiliar"], graded["novelty"].min()
    print(f"{sheet}: {flagged.sum()} of {len(graded)} flagged ({flagged.mean():.1%}); least novelty {lowest}")
