# %% [markdown]
# # What follows from the segmentation paper's own table?

# %%
from synovia.report import page
from synovia.report.segmentation.paper import CREDIT, PaperCheck

paper = PaperCheck()

page.answer(*paper.answer())

# %% [markdown]
# The authors of *SwinDAF3D: Pyramid Swin Transformers with Deep Attentive Features for Automated Finger Joint
# Segmentation in 3D Ultrasound Images for Rheumatoid Arthritis Assessment* printed every fold's scores. Many
# papers do not, and it is thanks to this that a reader can redo the arithmetic. This chapter uses those
# rounded figures alone, and nothing from this run. The authors had fuller data, and may have steps that the
# paper had no room for.
#
# ## Does SwinDAF3D come first?

# %%
page.say(*paper.ranking())
page.table(paper.dice_table(), f"Dice by fold, and on the test set. {CREDIT}")

# %% [markdown]
# ## Is its lead significant?
#
# The paper names Wilcoxon's signed-rank test over the folds, with Bonferroni's correction. It does not say
# whether the test was one-sided or two-sided, so we give both.

# %%
page.say(paper.claims_met())
page.table(paper.claims_table(), f"Tests on Dice, recomputed beside the bounds in section 3. {CREDIT}")
page.say("The same two-sided test can be run on all three scores.", paper.tests.finding())
page.table(paper.tests.table(), f"Exact two-sided tests, recomputed. {CREDIT}")

# %% [markdown]
# The stated values may therefore be one-sided and from before the correction. None of this shows that the
# networks are alike: so few folds cannot settle it, however large the lead. A test over patients could, and
# [the statistics chapter](segmentation_statistics.py) runs one on this study's data.
#
# ## Where does the stated power come from?

# %%
page.say(*paper.power())

# %% [markdown]
# ## Which standard deviation is it?

# %%
page.say(paper.deviations())

# %% [markdown]
# Both are in common use. It matters only to a reader who builds an interval from that row.
#
# ## Do Dice and IoU fit together?
#
# For one volume, Dice fixes IoU. That relation curves upwards, so for means over the same volumes it becomes
# a lower bound:
#
# $$\text{mean IoU} \geq \frac{\text{mean Dice}}{2 - \text{mean Dice}}$$

# %%
page.say(paper.iou_finding())
page.table(paper.iou_table(), f"The entries below the bound, which is computed from their Dice. {CREDIT}")

# %% [markdown]
# The two scores may have been averaged in different ways; the table cannot tell us. The shortfalls are small,
# and the tests on Dice do not depend on them.
