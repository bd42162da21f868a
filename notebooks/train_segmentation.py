# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Train one segmentation network on one fold
#
# `synovia run` executes this notebook once for each network and fold. To run it by hand, set `study` to
# `"demo"` or to your study file, and `run_dir` to a folder in which to keep the results. As it stands, it
# trains on a tiny phantom study in a temporary folder, which takes seconds.

# %% tags=["parameters"]
study = "../data/studies/tiny.yml"  # or None, if run_dir is prepared already
changes = []  # settings to change, each as for --set
run_dir = None
network = "swindaf3d"
fold = 1

# %%
from synovia.jobs import refuse_undeclared_parameters
from synovia.preparing import open_run
from synovia.segmentation.task import segmentation_task
from synovia.training import train_fold

refuse_undeclared_parameters()

# %% [markdown]
# ## The scans
#
# Patients were shared out before any training. This fold validates on its own patients and trains on the
# other development patients. The test patients play no part here.

# %%
run = open_run(run_dir, study, changes)
print("Data:", run.source("segmentation"))
run.cases("segmentation").groupby(["split", "fold"]).agg(
    patients=("patient", "nunique"), scans=("case", "size")
)

# %% [markdown]
# ## Training
#
# The loss is Dice plus binary cross-entropy. DAF3D and SwinDAF3D add the same for eight inner outputs
# during training, so their training loss lies well above their validation loss. The score is Dice, and the
# weights of the epoch with the best validation score are kept. A fold that is trained already is only read
# back.

# %%
history, scores = train_fold(run, "segmentation", network, fold, segmentation_task)
history.drop(columns="seconds").round(4)

# %% [markdown]
# ## Validation scores
#
# The best epoch was picked on these same scans, so its scores are optimistic. The last epoch's are not.

# %%
scores.groupby("checkpoint")[["dice", "iou", "surface_dice"]].mean().round(4)
