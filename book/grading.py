# %% [markdown]
# # How well can a network grade a 2D view?

# %%
from synovia.report import figures, page, provenance
from synovia.report.book import shown_run
from synovia.report.grading import performance, protocol
from synovia.report.grading.results import GradingResults
from synovia.report.style import label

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
results.show_comparison()
page.table(results.test_table(), f"{results.test_caption()} After the paper's section 3.2.")
performance.show_backbones(results)

# %% [markdown]
# *Accuracy* is the share of views with the exact grade, and *within one* the share at most one grade off.
# *Mean error* is in grades, so lower is better. *Macro F1* and *AUC* judge each grade against the rest, and
# then weigh the grades equally. Under each score stands its 95% interval.
#
# ## Which grades does it tell apart?
#
# *Recall*, or sensitivity, is the share of a grade's views that the model gives that grade. A ROC curve shows
# what recall would cost in false alarms at every threshold: the nearer the top left corner, the better.
# [The errors](grading_errors.py) have a chapter of their own.

# %%
page.say(results.errors())
performance.show_confusion(results)
page.table(
    performance.recall_table(results.held_out(results.best), "Set"),
    results.caption(f"The recall of {label(results.best)}, with 95% intervals.", "section 3.6"),
)
performance.show_roc(results)

# %% [markdown]
# ## Can its confidence be believed?
#
# The model's *confidence* is the probability that it gives its own answer. If it is well calibrated, then
# of the views on which it is 80% sure, 80% are right, and the marks below lie on the diagonal. These
# are the networks' own probabilities, as in the paper; [a later chapter](grading_confidence.py) adjusts
# them.

# %%
page.say(performance.calibration(results))
performance.show_calibration(results)

# %% [markdown]
# ## Does it hold on an external test?
#
# An external test is a second held-out group, such as the patients seen last. It is scored on its own and
# has no part in any choice.

# %%
if "external" in results.splits:
    external = results.estimate(results.cases(results.best, "external"))
    page.say(results.finding("external"), results.reservation(external))
    page.table(
        results.test_table("external"), f"{results.test_caption('external')} After the paper's section 3.2."
    )
    performance.show_drop(results)
else:
    page.left_out(
        "external test",
        "It takes a date column in the sheet and an external_share above 0, "
        "or rows marked external in a split column.",
    )

# %% [markdown]
# ## How did training go?

# %%
page.say(results.keeping())
page.table(results.validation_table(), f"Out-of-fold κ: {results.validation_caption()}")
page.say(*performance.out_of_fold_comparison(results))
page.figure(
    figures.learning_curves(results.history, "quadratic κ"),
    f"Loss and κ by epoch, with a pair of lines for each fold. {cohort.credit}",
)
page.say(results.progress())

# %% [markdown]
# ## Would another fold have given another answer?
#
# Each fold trains on different patients. If the folds' scores lie far apart, one training is a poor guide to
# the next.

# %%
if run.study.grading_settings.folds > 1:
    performance.show_folds(results)
else:
    page.left_out("cross-validation", "Set folds above 1; the paper has 5.")

# %% [markdown]
# ## What did the paper report?
#
# *Vision transformer-based ordinal model for semi-quantitative synovitis grading on musculoskeletal
# ultrasound: a retrospective study with internal and external validation* had two private test sets, each
# of 188 images from 47 patients. Those scans are not these, so its figures give context, not a target.
# [Its arithmetic](grading_paper.py) has a chapter of its own.

# %%
page.table(
    results.paper_table(),
    f"This run's scores have 95% intervals. Quoted rows are from the paper's section 3.2. {cohort.caveat()}",
)

# %% [markdown]
# ## How does the method work?
#
# A *backbone*, in the paper a Swin Transformer (Swin-T) that first learned on everyday photographs, turns a
# view into features. From these a last layer gives a probability $p_k$ for each grade $k$, and the likeliest
# grade is the prediction.
#
# Grades have an order, which plain cross-entropy ignores. So the loss also asks three yes-or-no questions,
# “is the grade above $t$?”, and a prediction far from the reference grade $y$ gets more of them wrong:
#
# $$L = - w_y \, \log \, p_y + \frac{\lambda}{3} \sum_{t=0}^{2} \text{BCE} (y > t, \; q_t)$$
#
# Here $q_t = p_{t+1} + \dots + p_3$ is the model's probability of a yes. BCE is binary cross-entropy, $w_y$
# is the weight of grade $y$, and $\lambda$ is the setting `ordinal_weight`, which is 0.5 in the paper.
#
# [Our choices](#choices), where the paper is silent, have a page of their own, and
# [the methods](manuscript.py) say what this run did.

# %%
if own_head := protocol.head(run):
    page.say("This run's model is our own.", own_head)

# %% [markdown]
# ## How was this run made?

# %%
page.table(provenance.settings_table(run, "grading"), "The grading settings, as a study file names them.")
page.say(provenance.machine(run, "grading"))
