# %% [markdown]
# # What should a manuscript say about this study?

# %%
from synovia.report import page
from synovia.report.book import shown_run
from synovia.report.grading.results import GradingResults
from synovia.report.methods import Methods
from synovia.report.segmentation.results import SegmentationResults

run = shown_run()
page.answer(
    "Start from the methods paragraph and the model card below, which are filled in from this run.",
    "Then add what only you know: how patients were recruited, the scanners, who made the reference labels, "
    "and the ethics approval.",
)

# %% [markdown] tags=["segmentation"]
# ## Outlining in 3D

# %% tags=["segmentation"]
if run.study.segmentation:
    Methods(SegmentationResults(run)).show()

# %% [markdown] tags=["grading"]
# ## Grading from 0 to 3

# %% tags=["grading"]
if run.study.grading:
    Methods(GradingResults(run)).show()

# %% [markdown]
# ## What should it cite?
#
# Cite [the papers](papers.py) for their methods, and Synovia, by the Synovia contributors, for this
# implementation. [The tables and figures](downloads.py) are ready as files.
