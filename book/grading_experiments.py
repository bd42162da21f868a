# %% [markdown]
# # Which parts of the method matter?

# %%
from synovia.report import page
from synovia.report.book import shown_run
from synovia.report.grading.experiments import Experiments
from synovia.report.grading.results import GradingResults
from synovia.report.style import listed

experiments = Experiments(GradingResults(shown_run()))

page.answer(*experiments.finding())

# %% [markdown]
# Each experiment changes one thing about the study's first backbone, and trains it again on the same
# patients. Both versions, or *arms*, then grade the same views, so their differences are paired.
#
# The test set has the last word, but it is small. So each difference is also given *out of fold*, on the
# development patients that sat out a training. The verdicts there use the last epoch, since the best epoch
# was picked on those very patients. Every verdict rests on κ. Intervals cover the choice of patients, not
# the luck of a training, which can be as large as a small difference.
#
# ## Does it help to tell the model that grades have an order?
#
# A *multiclass* model treats the four grades as unrelated names. The *ordinal* model also pays for the size
# of each miss, with a weight λ. If that helps, it should show most in κ, mean error and within one.

# %%
experiments.show("ordinal_weight")

# %% [markdown]
# ### How large should λ be?
#
# The paper chose 0.5 on its validation set. This search, too, sees validation data only.

# %%
experiments.show_search()

# %% [markdown]
# ## Grey-scale, Doppler, or both?
#
# Grey-scale shows how thick the synovium is, and power Doppler how much blood flows in it. All three arms
# are scored only on views that have both pictures. The Doppler arm also has only those to learn from.

# %%
if "inputs" in experiments.arms and experiments.cohort.is_phantom:
    page.say(
        "On phantoms, both pictures together have the advantage by construction: a phantom's grade is the "
        "higher of its grey-scale and its Doppler grade, so neither picture alone can always give it."
    )
experiments.show("inputs")
experiments.show_inputs()

# %% [markdown]
# ## Does a close-up of the lesion help?
#
# This arm also sees the box around the reference mask. That gives part of the answer away, since an empty
# mask suggests grade 0, and a new scan has no mask. Read its score as an **upper bound** on what a close-up
# can add. `synovia grade` never uses this model.

# %%
experiments.show("lesion_crop")

# %% [markdown]
# ## Does it help to outline the synovium first?
#
# One paper outlines and the other grades, and neither joins the two. This arm does. It learns to outline
# from the training views' masks. It then measures its own outline: how large, thick, wide and bright it is,
# and how much of it the Doppler picture colours. Those measures and the pictures get an equal vote.
#
# Unlike the close-up, it never sees the mask of a view that it is scored on, and a new view needs none. So
# `synovia grade` uses it whenever it validates best.

# %%
experiments.show_outline()

# %% [markdown]
# ## Does it help to know the diagnosis or the joint?
#
# In *late fusion*, such facts from the sheet join the pictures' features just before the last layer. A gain
# may only mean that the model has learnt which patients tend to have high grades.

# %%
if "metadata" in experiments.arms:
    page.say(f"This run's metadata: {listed(experiments.settings.metadata)}.")
experiments.show("metadata")
