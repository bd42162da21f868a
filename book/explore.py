# %% [markdown]
# # Where does each model go wrong?

# %%
from synovia.report import page
from synovia.report.book import shown_run
from synovia.report.explorer.chapter import Explorer

explorer = Explorer(shown_run())

page.answer(*explorer.finding())

# %% [markdown]
# An average hides its failures. Choose a model and a fold to see how it learnt, then go through its cases,
# worst first. A case that you pick stays on show when you change the model, so that you can compare them.
# In the list, <kbd>↑</kbd> and <kbd>↓</kbd> change the case, and <kbd>←</kbd> and <kbd>→</kbd> the frame.

# %%
explorer.show()

# %% [markdown]
# ## What should I look for?
#
# Curves that part
# : If the training score climbs while the validation score stalls, the model is learning its cases by heart.
#   More patients help; more epochs do not.
#
# Curves that still climb
# : Training stopped too soon. Raise `epochs`.
#
# A case that every model fails
# : Look at the scan and its reference label before you blame the models.

# %% [markdown] tags=["segmentation"]
# A training loss far above the validation loss
# : This is no fault in DAF3D or a SwinDAF3D. Their training loss is summed over nine outputs, and their
#   validation loss is that of the final one.

# %% [markdown]
# *All folds* averages the folds' predictions for a held-out case, as the headline does. A validation case is
# only ever shown with the one fold that did not train on it, and its score is a little optimistic if
# those cases chose the epoch.
#
# To stay small enough to send, the book holds reduced pictures of a few cases at most. With the run folder
# and the scans at hand, `notebooks/explore.ipynb` shows every frame of every case.
