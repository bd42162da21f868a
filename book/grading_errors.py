# %% [markdown]
# # When the grade is wrong, how wrong is it?

# %%
from synovia.report import page
from synovia.report.book import shown_run
from synovia.report.grading import gallery
from synovia.report.grading.errors import Errors
from synovia.report.grading.results import GradingResults

results = GradingResults(shown_run())
errors = Errors(results)

page.answer(results.errors(), errors.lean(), results.cohort.caveat())

# %% [markdown]
# ## How far off?
#
# Readers, too, often differ by one grade, since the scale cuts a continuum into four. A miss by two or
# three is another matter: it can turn marked synovitis into none.

# %%
errors.show_distances()
errors.show_outcomes()

# %% [markdown]
# ## At which grades?
#
# Grades 0 and 3 have one neighbour each, and grades 1 and 2 have two. Expect more near misses in the middle.

# %%
errors.show_matrix()
errors.show_grades()

# %% [markdown]
# ## What do the worst errors look like?
#
# The percentage is the model's confidence. Look at the reference grade as well: a confident “error” is
# sometimes a slip in the sheet. The run's `grading/splits.csv` leads from a study code to your row and file.

# %%
gallery.show_errors(results)

# %% [markdown]
# ## What caused them?
#
# Only someone who looks at the scans can say. This section counts what the sheet's `error_cause` column
# records.

# %%
errors.show_causes()
