# %% [markdown]
# # Do the models hold on a new cohort?

# %%
from synovia.report import evaluation, page
from synovia.report.book import shown_run
from synovia.report.grading.results import GradingResults
from synovia.report.segmentation.results import SegmentationResults

run = shown_run()
results = SegmentationResults(run) if run.study.segmentation else GradingResults(run)
cohort = results.cohort

page.answer(
    results.finding(),
    results.reservation(results.headline),
    evaluation.trained_elsewhere(run),
    cohort.caveat(),
)

# %% [markdown]
# ## How does each model score?
#
# Nothing was trained again, and the starred model was chosen before this cohort was seen. Scores and
# intervals are made as in the book of the original run, which explains them. To see whether a model holds,
# set its score here beside its test score in that book.

# %%
evaluation.show_scores(results)

# %% [markdown]
# ## How do the cases differ?

# %%
evaluation.show_cases(results)

# %% [markdown]
# ## Who is in the cohort?

# %%
evaluation.show_cohort(cohort)
