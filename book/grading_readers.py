# %% [markdown]
# # Does the model help a reader?

# %%
from synovia.report import page
from synovia.report.book import shown_run
from synovia.report.grading import readers
from synovia.report.grading.reader_chart import score_figure

run = shown_run()
readings = run.table("grading", "readings")
study = None if readings is None else readers.ReaderStudy(run, readings)

if study:
    page.answer(*study.answer())
    page.say(study.who_read(), study.which_model())
else:
    page.left_out("reader study", readers.REMEDY)

# %% [markdown]
# ## How well does each reader grade?
#
# Junior readers grade the test views twice: first alone, and some weeks later with the model's grade and
# confidence under each view. A senior reader grades them once, alone. Nobody sees the reference grades, and
# every list has its own random order.

# %%
if study:
    page.figure(
        score_figure(study),
        "Agreement with the reference grades, and mean reading time, with 95% intervals from resampling "
        f"patients. This answers to the paper's Supplementary Figure 2. {study.credit}",
    )
    page.table(
        study.score_table("accuracy", "kappa_quadratic"),
        "Each reader's agreement with the reference grades, with 95% intervals. The juniors' mean pools "
        f"their readings, so that each reading counts once. {study.credit}",
    )
    page.table(
        study.score_table("within_one", "seconds"),
        "The share of each reader's grades that are at most one off, and the mean reading time, with 95% "
        f"intervals. {study.credit}",
    )
    page.say(*study.cautions())

# %% [markdown]
# ## Is the change more than chance?
#
# The test uses *pairs*: views that one junior graded both ways. If help did nothing, the two sets of grades
# for a patient could trade places unnoticed. The p-value is the share of such trades, made at random, that
# give a change as large as the real one.
#
# Patients are what is sampled, so a finding is about **these readers** on other patients like these. It does
# not speak for junior readers in general. The main test is of the juniors' κ; the other p-values are not
# corrected for their number.

# %%
if study and study.changes:
    page.table(
        study.change_table(),
        f"With help minus alone, as in the paired analysis of the paper's section 3.7. {study.credit}",
    )

# %% [markdown]
# ## Could readers have remembered the views?
#
# A gap between the two sessions, the *washout*, gives a reader time to forget.

# %%
if study and study.changes:
    page.say(*study.washout())

# %% [markdown]
# ## Do readers follow the model when it is wrong?
#
# A reader who copies the model inherits its mistakes, and an average can hide that.

# %%
if study and len(study.helped):
    page.say(*study.following())
if study and study.changes:
    page.table(
        study.following_table(),
        "Wrong suggestions, and how often the reader gave that same grade. Led astray: right alone, then "
        "wrong with the model. Put right: wrong alone, then right with the model. The paper has no such "
        f"table. {study.credit}",
    )

# %% [markdown]
# ## What did the paper report?
#
# Three juniors, with one to three years of practice, read the test cases twice, four weeks apart. The paper
# reports a p-value below 0.05 for their gain in agreement, without naming the test. Its methods describe
# sessions with real readers, while its results call the analysis simulated.

# %%
page.table(
    readers.paper_table(study),
    (f"This run's scores have 95% intervals. {study.credit} " if study else "")
    + "Quoted rows are from the paper's section 3.7, on its own data.",
)
