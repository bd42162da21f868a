# %% [markdown]
# # Whose scans were used, and for what?

# %%
from synovia.report import page
from synovia.report.book import shown_run
from synovia.report.cohort import Cohort

run = shown_run()
cohorts = [Cohort(run, half) for half in run.study.halves]

for cohort in cohorts:
    page.answer(cohort.origin(), cohort.labels(), cohort.separation())

# %% [markdown]
# ## How were they split?
#
# Two scans of one person look alike. A model that trains on one and is tested on the other earns a score
# that it will not repeat on a stranger, so all of a patient's scans go to the same side of every split.
#
# *Development* patients train the models. Some of them sit out each training, or *fold*, to validate it:
# they pick its best epoch, and the best model. *Test* patients have no part in any choice.

# %%
for cohort in cohorts:
    page.table(cohort.split_table(), f"{cohort.title}. {cohort.credit}")

# %% [markdown]
# ## Are the splits alike?
#
# Where the test cases differ from the development cases, a test score reflects that difference as well as
# the model.

# %%
for cohort in cohorts:
    traits = cohort.trait_table()
    if traits.empty:
        page.say(f"{cohort.title}: there are no traits to compare. A column such as joint would add one.")
    else:
        page.table(traits, f"{cohort.title}. Figures are over {cohort.noun}s, not patients. {cohort.credit}")

# %% [markdown]
# ## What do the models see?
#
# The models work on prepared copies of the scans, brought to one size. Cases appear under study codes.

# %%
shown = [cohort for cohort in cohorts if run.shows_scans(cohort.half)]
for cohort in shown:
    cohort.show_examples()
if len(shown) < len(cohorts):
    page.scans_withheld()
