# %% [markdown]
# # Whose scans were used, and for what?

# %%
from synovia.report import page
from synovia.report.book import shown_run
from synovia.report.cohort import Cohort
from synovia.report.grading import reference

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
    page.table(
        cohort.split_table(),
        f"{cohort.title}: the patients and {cohort.noun}s in each split. {cohort.credit}",
    )

# %% [markdown]
# ## Who were the patients?
#
# Where the test patients differ from the rest, a test score reflects that difference as well as the model.
# *Training* and *validation* are the development patients as the first fold divides them. Each patient
# counts once here, however many scans they have.

# %%
for cohort in cohorts:
    patients = cohort.patient_table()
    paper = " After the paper's Tables 1 and 3." * (cohort.half == "grading")
    if patients.empty:
        page.left_out(f"patients' traits for “{cohort.title}”", "Add age, sex or diagnosis to its sheet.")
    else:
        page.table(patients, f"{cohort.title}, by patient.{paper} {cohort.credit}")

# %% [markdown]
# ## What was scanned?
#
# Rare values are gathered under “All others”, and so is any text that only one patient has.

# %%
for cohort in cohorts:
    paper = " After the paper's Tables 1 to 4." * (cohort.half == "grading")
    page.table(cohort.trait_table(), f"{cohort.title}, by {cohort.noun}.{paper} {cohort.credit}")
if "grading" in run.study.halves:
    reference.show_quoted_cohort()

# %% [markdown]
# ## How far can the reference be trusted?
#
# Experts disagree, and a model is scored against their labels. The agreement between two readers is
# therefore a yardstick for a model's agreement with the reference.

# %%
if "grading" in run.study.halves:
    reference.show_agreement(Cohort(run, "grading"))
else:
    page.left_out("agreement between reference readers", "It is part of the grading half.")

# %% [markdown]
# ## What do the models see?
#
# The models work on prepared copies of the scans, brought to one size. Cases appear under study codes.

# %%
shown = [cohort for cohort in cohorts if run.shows_scans(cohort.half)]
for cohort in shown:
    cohort.show_examples()
if len(shown) < len(cohorts):
    page.scans_withheld(run)
