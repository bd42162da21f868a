# %% [markdown]
# # When should you doubt a grade?

# %%
from synovia.report.book import shown_run
from synovia.report.grading.confidence import Doubt
from synovia.report.grading.results import GradingResults

doubt = Doubt(GradingResults(shown_run()))
doubt.show_answer()

# %% [markdown]
# ## Does 80% mean 80%?
#
# A network is often surer than it has a right to be. *Calibration* softens or sharpens its probabilities
# by one number, learnt from development patients whom each fold had not trained on. It also corrects any
# habit of favouring a grade. No grade changes. On the diagonal, a probability can be taken at its word. The
# folds' average is right more often than the single folds that set the number, so it tends to lie above.

# %%
doubt.show_reliability()

# %% [markdown]
# ## How wide is an honest answer?
#
# A colleague who is unsure says “one to two”. The model does the same: it widens its grade to a range of
# neighbours, as far as it takes to hold the reference grade in the promised share of views. The promise is
# an average over new patients like those it learnt from. It is not made for each grade, nor for another
# clinic, and a wide range keeps it cheaply, so read the width beside it.

# %%
doubt.show_ranges()

# %% [markdown]
# ## Which views does it flag?
#
# The model will grade any picture, even of another organ. So a view is flagged as *unlike the training
# pictures* if its texture lies further from theirs than that of nearly all development views. Another scanner
# or depth setting can be enough. A flagged grade may well be right, but nothing here vouches for it.
#
# The second flag marks views on which *the folds disagree*: trained on different patients, two of them
# expect grades that lie more than a whole step apart.

# %%
doubt.show_flags()
