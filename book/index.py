# %% [markdown]
# # What did this study find?
#
# Synovitis, the inflammation of a joint's lining, shows on ultrasound. Two papers teach a network to read
# it: one outlines the synovium in 3D sweeps, and the other grades 2D views from 0 to 3. This book reports
# a run of their methods, or of ours that build on them. Its headline scores come from test cases that had
# no part in training. *Dice* is an outline's overlap with the reference, and *κ* a grade's agreement with it:
# for both, 1 is perfect.

# %%
from synovia.report import first_page, gathered, page
from synovia.report.book import shown_run
from synovia.report.grading.results import GradingResults
from synovia.report.segmentation.results import SegmentationResults

run = shown_run()
halves = [kind(run) for kind in (SegmentationResults, GradingResults) if kind.half in run.study.halves]

first_page.show_headlines(halves)
first_page.show_picture(halves)
gathered.show_answers(first_page.FINDINGS)

# %% [markdown]
# ## Where did the data come from?

# %%
for results in halves:
    page.say(results.cohort.origin(), results.cohort.labels())

# %% [markdown]
# ## What is this book?
#
# It is the report of one run of Synovia. Every result, and every sentence that states one, is computed
# from that run's files; *Show code* opens the cell that did it. Each table and figure names its data.
# Numbers from the papers are always marked as quoted. There is a [glossary](glossary.py), and every table and
# figure can be [downloaded](downloads.py). The methods come from:
#
# - *SwinDAF3D: Pyramid Swin Transformers with Deep Attentive Features for Automated Finger Joint
#   Segmentation in 3D Ultrasound Images for Rheumatoid Arthritis Assessment*
# - *Vision transformer-based ordinal model for semi-quantitative synovitis grading on musculoskeletal
#   ultrasound: a retrospective study with internal and external validation*
#
# ## What can it not tell you?
#
# :::{admonition} For research use only
# :class: warning
# Synovia is not a medical device. Do not use its outlines or grades to diagnose or treat anyone.
# :::
#
# - **It does not confirm or refute the papers.** Their scans are private, so this run used other data.
# - **A score belongs to its data.** Another scanner, operator or clinic can give a very different one.
# - **Agreement is not truth.** Models are scored against reference labels, which can be wrong too.
# - **Intervals cover the choice of test patients only.** Training again with another seed adds variation
#   that they leave out.
