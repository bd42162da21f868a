# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Train one grader on one fold
#
# `synovia run` executes this notebook once for each model and fold. To run it by hand, set `study` to
# `"demo"` or to your study file, and `run_dir` to a folder in which to keep the results. As it stands, it
# trains on a tiny phantom study in a temporary folder, which takes seconds.

# %% tags=["parameters"]
study = "../data/studies/tiny.yml"  # or None, if run_dir is prepared already
changes = []  # settings to change, each as for --set
run_dir = None
backbone = "swin_t"  # or an experiment's model, such as "swin_t+ordinal_weight=0"
fold = 1

# %%
import pandas as pd

from synovia.grading.metrics import grade_scores
from synovia.grading.task import grading_task
from synovia.jobs import refuse_undeclared_parameters
from synovia.preparing import open_run
from synovia.training import train_fold

refuse_undeclared_parameters()

# %% [markdown]
# ## The views
#
# Patients were shared out before any training. This fold validates on its own patients and trains on the
# other development patients. The test and external patients play no part here.

# %%
run = open_run(run_dir, study, changes)
cases = run.cases("grading")
print("Data:", run.source("grading"))
cases.groupby(["split", "fold", "grade"]).size().unstack(fill_value=0)

# %% [markdown]
# ## Training
#
# The loss is cross-entropy, weighted by the inverse frequency of each grade, plus an ordinal term that
# makes a distant mistake cost more than a near one. The score is quadratic κ. Training stops early once
# the validation loss has not fallen for `patience` epochs, and the weights with the highest validation κ
# are kept. A fold that is trained already is only read back.

# %%
history, predictions = train_fold(run, "grading", backbone, fold, grading_task)
history.drop(columns="seconds").round(4)

# %% [markdown]
# ## Validation scores
#
# The best epoch was picked on these same views, so its scores are optimistic.

# %%
predictions.merge(cases).groupby("checkpoint").apply(grade_scores).apply(pd.Series).round(4)
