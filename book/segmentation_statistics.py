# %% [markdown]
# # Do the networks really differ?

# %%
from synovia.report import page
from synovia.report.book import shown_run
from synovia.report.segmentation.agreement import show_agreement
from synovia.report.segmentation.comparisons import Comparisons
from synovia.report.segmentation.results import SegmentationResults

results = SegmentationResults(shown_run())
comparisons = Comparisons(results) if len(results.models) > 1 else None
REMEDY = "Name two or more under segmentation.networks."

if comparisons:
    page.answer(*comparisons.answer(), results.cohort.caveat())
else:
    page.answer("This run has one network, so there is nothing to compare.", results.cohort.caveat())

# %% [markdown]
# ## Does a lead hold from patient to patient?
#
# This is the test that the book's conclusions rest on. One patient's joints resemble each other, so counting
# each as fresh evidence finds differences that are not there. We average the gap between two networks within
# each patient, and run a paired t-test on those averages. With only a few patients a rank test has next to
# no power, and a bootstrap interval is too narrow. The t-test's price is an assumption: that the patients'
# gaps are roughly bell-shaped.
#
# The *effect size* is the mean gap over its standard deviation among patients (Cohen's d for pairs). It says
# how steady a lead is; the lead itself says whether it matters. A gap that is not shown may still exist.

# %%
if comparisons:
    comparisons.show_patient_tests()
else:
    page.left_out("test between networks", REMEDY)

# %% [markdown]
# The test set has the last word, since it had no part in any choice. Out-of-fold scores are a second opinion,
# usually from more patients. They also picked the leading network, which flatters it, so we use the last
# epoch and correct for every pair of models that could have been picked. Patients in one fold share a trained
# model, so those intervals can still be somewhat narrow.
#
# ## What does the paper's test say?
#
# The paper compares networks fold by fold, with Wilcoxon's signed-rank test and Bonferroni's correction. The
# test sees only the signs and ranks of the gaps, so with $n$ folds and $m$ comparisons its corrected p has a
# floor:
#
# $$p \geq \min \left( 1, \frac{2m}{2^n} \right)$$
#
# Folds with no gap are set aside, and equal gaps share their ranks. The p values are exact, unless there are
# equal gaps among more than 13 folds. Folds share training data, which the test ignores.

# %%
if comparisons:
    comparisons.show_fold_tests()
    page.say(comparisons.over_folds.power())
    page.say(
        "Such post hoc power is here because the paper gives it. It adds little: it takes the gap that was "
        "seen for the true one, so it mostly restates the p value, and a lucky result looks well powered. "
        "The intervals above are the better guide to what a study could have missed."
    )
else:
    page.left_out("test over folds", REMEDY)

# %% [markdown]
# ## Can the measured volume be trusted?
#
# A clinic would follow the synovium's volume, not its Dice. The *bias* is the average error. The *limits of
# agreement* should hold about 95% of single joints' errors. The *ICC* is 1 when predicted and reference
# volumes are equal, and falls with a steady offset as well as with scatter.

# %%
show_agreement(results)

# %% [markdown]
# The limits add the variation between patients to that among one patient's joints. They assume that errors
# do not grow with the volume, so distrust them if the dots fan out, and with few patients they are themselves
# rough. The ICC is the two-way form for absolute agreement, ICC(A,1). Its interval comes from leaving out
# each patient in turn, and needs at least three.
