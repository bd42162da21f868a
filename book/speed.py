# %% [markdown]
# # How long will you wait?

# %%
from synovia.report import page, speed

page.answer(*speed.finding())

# %% [markdown]
# ## What is compared?
#
# The same network can be programmed to run quickly or slowly. We time ours beside their *peers* in MONAI, the
# library that most groups would reach for. Both have the same width, the same volume and the same number
# format, and MONAI's own speed options are on. They take turns on one machine, after a warm-up.
#
# *Inference* is outlining one volume. A *training step* is learning from one, and an *epoch* is a step on
# every training volume. *MACs*, or multiply-accumulates, count the arithmetic, which is the same on any
# machine. Where two networks are meant to be the same, we give them the same weights and compare their
# answers.
#
# ## Without a GPU

# %%
speed.show_machine("cpu")

# %% [markdown]
# ## With a GPU

# %%
speed.show_machine("gpu")
