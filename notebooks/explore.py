# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Explore a run's folds
#
# Choose a model and a fold, see how it learnt, and go through its cases, worst first. Set `run_dir` to the
# folder that `synovia run` wrote, such as `"../runs/demo"`. As it stands, this opens the run that the book
# shows. The reference results have curves and scores, but neither scans nor weights to draw outlines from.
#
# **Scans are shown here whatever `show_scans` says.** Clear the outputs before you share this notebook.

# %% tags=["parameters"]
run_dir = None

# %%
from synovia import Run
from synovia.exploring import FoldExplorer
from synovia.jobs import refuse_undeclared_parameters
from synovia.report.book import shown_run

refuse_undeclared_parameters()

# %% [markdown]
# An outline is made when you choose its case, which takes a while for a large network without a GPU. *All
# folds* averages the folds for a held-out case. A validation case is shown with the one fold that did not
# train on it, and its Dice is on the network's grid.

# %%
run = Run(run_dir) if run_dir else shown_run()
FoldExplorer(run)
