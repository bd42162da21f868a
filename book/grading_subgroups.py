# %% [markdown]
# # Does it grade every joint and scanner equally well?

# %%
from synovia.report import page
from synovia.report.book import shown_run
from synovia.report.grading.results import GradingResults
from synovia.report.grading.subgroups import Subgroups

subgroups = Subgroups(GradingResults(shown_run()))

page.answer(*subgroups.finding())
page.say(
    "A good overall score can hide a joint or a scanner on which the model fails.", subgroups.whose_views()
)

# %% [markdown]
# Within a set, subgroups are compared in pairs, on κ and on accuracy. One patient can be in two
# subgroups, with a knee and a wrist, so whole patients are resampled with all their views. The intervals are
# widened for all the tests in a section. A subgroup of fewer than ten patients is too small to judge, and is
# not compared; nor are “All others” and “Not recorded”.
#
# Subgroups differ in more than their name. One scanner may see mostly knees, and κ is lower wherever the
# grades vary less. A difference says where to look, not what caused it.
#
# ## By joint

# %%
subgroups.show("joint")
subgroups.show_joints()

# %% [markdown]
# ## By vendor

# %%
subgroups.show("vendor")

# %% [markdown]
# ## By probe frequency
#
# The paper found its scores higher at 15 MHz.

# %%
subgroups.show("frequency_mhz")

# %% [markdown]
# ## By scanning plane
#
# The paper found its scores higher where a joint was scanned in two planes. Here each view is graded on its
# own, and counts under the plane that the sheet gives it.

# %%
subgroups.show("plane")
