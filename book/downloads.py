# %% [markdown]
# # Where are the tables and figures?

# %%
from synovia.report import gathered, page
from synovia.report.style import counted

tables, figures = (counted(gathered.count_exhibits(kind), kind) for kind in ("table", "figure"))
page.answer(f"This book's {tables} and {figures} are all here, as files for a manuscript.")

# %% [markdown]
# Tables come as CSV, for Excel, and as LaTeX, with their captions. Figures come as PNG at 300 dots an inch
# and as PDF, in dark ink on white. All of them lie in the folder `downloads`, beside this page.
#
# A CSV file or a figure has no caption, so carry over what the caption says of its data. In a CSV file, text
# that a spreadsheet would run as a formula has an apostrophe in front.
#
# ## By chapter

# %%
gathered.show_downloads()
