# %% [markdown]
# # What is this study still missing?

# %%
from synovia.report import unfinished
from synovia.report.book import shown_run

unfinished.show(shown_run())

# %% [markdown]
# ## Why are there no scores?
#
# The headline belongs to the model that validates best over all of its folds, and the test cases meet a
# model only once all training is done. A score from half the folds could name another winner, so this book
# gives none.
#
# ## What now?
#
# `synovia status RUN` says why a training failed. Repeat the `synovia run` command to carry on: finished
# trainings are kept, and the whole book then replaces this one.
#
# :::{admonition} For research use only
# :class: warning
# Synovia is not a medical device. Do not use its outlines or grades to diagnose or treat anyone.
# :::
