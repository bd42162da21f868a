# %% [markdown]
# # Do the grading paper's numbers agree with each other?

# %%
from synovia.report import page
from synovia.report.grading import tables
from synovia.report.grading.paper import Paper, check_table
from synovia.report.quoted import read_quoted
from synovia.report.style import number

paper = Paper()
sums, from_errors, fractions = paper.table_checks(), paper.error_checks(), paper.fraction_checks()
cells = [agrees for kind in sums.values() for agrees in kind]
CREDIT = "Data: numbers quoted from the paper, and arithmetic on them."

page.answer(
    f"In the cohort tables, {sum(cells)} of {len(cells)} sums and percentages are right. "
    "The scores do not all fit together.",
    f"Of {len(from_errors)} test scores that its counts of errors bear on, "
    f"{sum(check.agrees for check in from_errors)} agree with them.",
    f"Of {len(fractions)} scores that should be a whole number over {paper.images} images, "
    f"{sum(check.agrees for check in fractions)} are.",
)

# %% [markdown]
# The paper's scans are private, but it reports enough for its numbers to be checked against each other,
# which is to its credit. The gaps below are small. They may be slips of the pen, or come from a step that
# the text leaves out, such as averaging over folds. They matter to anyone who tries to match the figures.
# Nothing on this page depends on this run.
#
# ## Do the cohort tables add up?

# %%
rows = [[kind, f"{sum(agree)} of {len(agree)}"] for kind, agree in sums.items()]
page.table(tables.table(rows, "Check", "Right"), f"The paper's Tables 1 to 4. {CREDIT}")

# %% [markdown]
# Two points in the text sit less easily with Table 1. The inclusion criteria ask for Doppler pictures, yet
# the table has exams without any. And the probes are described as 15 and 18 MHz, yet its frequencies reach
# down to 12.
#
# ## Do the scores follow from the errors?

# %%
page.say(
    f"Of its {paper.images} test images, the paper counts {paper.correct} as correct, {paper.adjacent} as "
    f"one grade off and {paper.distant} as further off. That fixes accuracy and within one. It also gives "
    "the mean error, if each distant error is exactly two grades off."
)
page.table(check_table(from_errors, "From the counts"), f"The paper's sections 3.2 and 3.6. {CREDIT}")
distant = paper.images - round(paper.images * paper.ordinal["within_one"])
least = (paper.images - paper.correct + distant) / paper.images
low, high = paper.kappa_range(distant)
page.say(
    "The range for κ covers every confusion matrix with these errors and the grades of Table 2. The paper "
    "names quadratic weights only for its readers, so the model's κ may have others."
)
page.say(
    f"The stated within-one rate would take {distant} distant errors. With those, κ could lie from "
    f"{number(low)} to {number(high)}, but the mean error would be at least {number(least)}. No one set of "
    "errors gives all four scores. Where they differ from the counts, the stated scores are the more modest."
)

# %% [markdown]
# ## Which scores are possible with so many images?
#
# Accuracy and within one count images, and mean error counts grades. On one test set, each must be a whole
# number divided by the number of images.

# %%
page.table(check_table(fractions, "Nearest possible"), f"The paper's sections 3.2 and 3.4. {CREDIT}")
page.say(paper.doppler_subset())

# %% [markdown]
# ## What is left open?

# %%
vendors = read_quoted("grading_subgroups").query("trait == 'vendor'")["accuracy"]
page.say(
    f"The accuracies by vendor run from {number(vendors.min())} to {number(vendors.max())}, while that of "
    f"the test set is {number(paper.ordinal['accuracy'])}. A whole cannot lie above all of its parts, so "
    "they describe other images, perhaps the external test's."
)
low, high = paper.lead_p_values()
page.say(
    "Whether Swin-T's lead in accuracy over ResNet-50 is more than chance depends on how many images both "
    f"got wrong, which is not given. An exact McNemar test could give p from {low:.4f} to {high:.2f}, even "
    "with each image counted as independent."
)
page.say(
    f"The three named causes account for {sum(paper.errors['cause'])} of the "
    f"{paper.adjacent + paper.distant} errors."
)
