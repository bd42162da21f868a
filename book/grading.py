# %% [markdown]
# # How well can a network grade a 2D view?

# %%
from synovia.report import figures, page, provenance
from synovia.report.book import shown_run
from synovia.report.grading.results import GradingResults
from synovia.report.style import number

run = shown_run()
results = GradingResults(run)
cohort = results.cohort

page.answer(results.finding(), results.reservation(results.headline), results.choice(), cohort.caveat())
if run.study.grading_settings.weights == "random":
    page.say("This run started from random weights; the paper starts from pretrained ones.")

# %% [markdown]
# *Quadratic κ* measures agreement with the reference grades: 1 is perfect, and 0 is what chance would give.
# It counts a miss by two grades four times as heavily as a miss by one.
#
# ## Which model does best?
#
# Intervals come from resampling whole patients many times over (a bootstrap). Two models are compared on
# the same resamples.

# %%
page.table(results.test_table(), results.test_caption())
page.say(*results.comparison())

# %% [markdown]
# *Accuracy* is the share of views with the exact grade, and *within one* the share at most one grade off.
# *Mean error* is in grades. *Macro F1* and *AUC* judge each grade against the rest, and then weigh
# the grades equally.
#
# ## Where does it go wrong?

# %%
page.say(results.errors())
results.show_confusion()

# %% [markdown]
# ## Does it hold on an external test?
#
# An external test is a second held-out group, such as the patients seen last. It is scored on its own and
# has no part in any choice.

# %%
if "external" in results.splits:
    external = results.estimate(results.cases(results.best, "external"))
    page.say(
        results.finding("external"),
        f"On the test set it is {number(results.headline.value)}. Part of any gap is chance.",
        results.reservation(external),
    )
    page.table(results.test_table("external"), results.test_caption("external"))
else:
    page.say(
        "This run has none. It takes a date column in the sheet and an external_share above 0, "
        "or rows marked external in a split column."
    )

# %% [markdown]
# ## How did training go?
#
# Each fold keeps the weights of its best epoch, the one with the highest validation κ. Scoring that epoch
# on the cases that picked it is optimistic, so the last epoch stands beside it.

# %%
page.table(results.validation_table(), f"Out-of-fold κ: {results.validation_caption()}")
page.figure(
    figures.learning_curves(results.history, "quadratic κ"), f"A pair of lines for each fold. {cohort.credit}"
)
page.say(results.progress())

# %% [markdown]
# ## What did the paper report?
#
# *Vision transformer-based ordinal model for semi-quantitative synovitis grading on musculoskeletal
# ultrasound: a retrospective study with internal and external validation* had two private test sets, each
# of 188 images from 47 patients. Those scans are not these, so its figures give context, not a target.

# %%
page.table(results.paper_table(), f"Quoted rows are from the paper's section 3.2. {cohort.caveat()}")

# %% [markdown]
# ## How does the method work?
#
# A *backbone*, in the paper a Swin Transformer (Swin-T) that first learned on everyday photographs, turns a
# view into features. From these a last layer gives a probability $p_k$ for each grade $k$, and the likeliest
# grade is the prediction. Pictures are only resized: unlike in the paper, borders and burnt-in text stay,
# and speckle is not smoothed.
#
# Grades have an order, which plain cross-entropy ignores. So the loss also asks three yes-or-no questions,
# “is the grade above $t$?”, and a prediction far from the reference grade $y$ gets more of them wrong:
#
# $$L = - w_y \, \log \, p_y
#   + \frac{\lambda}{3} \sum_{t=0}^{2} \text{BCE} \left( y > t, \; p_{t+1} + \dots + p_3 \right)$$
#
# BCE is binary cross-entropy, $w_y$ is the weight of grade $y$, and $\lambda$ is the setting
# `ordinal_weight`, which is 0.5 in the paper.
#
# ### Choices where the paper is silent
#
# One case
# : One view of one joint: a grey-scale picture, with or without a power Doppler picture in colour.
#
# Two pictures
# : In a study with Doppler pictures, one backbone reads both, and their features are joined. A learned
#   stand-in takes the place of a missing one. Doppler is also dropped at random in training, so that its
#   absence is no clue.
#
# Augmentation
# : Random crops and left-right flips. Nothing alters colour, which is the Doppler signal.
#
# The weights that are kept
# : Training stops early on the validation loss, as in the paper, and keeps the epoch with the highest
#   validation κ. On a small fold the lowest loss can belong to an epoch that has learnt nothing.
#
# Grade weights
# : The inverse of each grade's frequency in the training cases.
#
# Scores
# : κ has quadratic weights on the full scale from 0 to 3, even where a grade does not occur. AUC is the mean
#   over the grades that do.
#
# ## How was this run made?

# %%
page.table(provenance.settings_table(run, "grading"), "The settings, as a study file names them.")
page.say(provenance.machine(run, "grading"))
