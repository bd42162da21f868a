# %% [markdown]
# # How well can a network outline a 3D scan?

# %%
from synovia.report import page, provenance
from synovia.report.book import shown_run
from synovia.report.segmentation.folds import FoldTable
from synovia.report.segmentation.protocol import protocol_table
from synovia.report.segmentation.results import SegmentationResults
from synovia.report.segmentation.sensitivity import show_sensitivity

run = shown_run()
results = SegmentationResults(run)
cohort = results.cohort

page.answer(results.finding(), results.reservation(results.headline), results.choice(), cohort.caveat())

# %% [markdown]
# *Dice* is the overlap between a predicted outline $A$ and the reference $B$: 0 for none, 1 for a perfect
# match. *IoU* measures the same thing more sternly.
#
# $$\text{Dice} = \frac{2 \left|A \cap B\right|}{\left|A\right| + \left|B\right|} \qquad
#   \text{IoU} = \frac{\left|A \cap B\right|}{\left|A \cup B\right|}$$
#
# Two more scores look at the border. *Surface Dice* is the share of the two surfaces that lie close to each
# other: within one voxel in the paper, or within a distance in millimetres. *HD95* is the distance within
# which 95% of each surface lies from the other, so here lower is better.
#
# ## Which network does best?
#
# Scores are averaged within each patient first, so that everyone counts once, and the intervals are
# t-intervals on those means. Two networks are compared patient by patient.
# [The statistics chapter](segmentation_statistics.py) gives the tests in full, and
# [the networks' chapter](segmentation_networks.py) shows how each is built and trained.

# %%
results.show_test_scores("test")
results.show_comparison()
if "external" in results.splits:
    results.show_test_scores("external")

# %% [markdown]
# ## How much do cases differ?

# %%
page.say(results.spread())
results.show_cases()
results.show_all_outlines()

# %% [markdown]
# ## How did training go?

# %%
page.say(results.keeping())
results.show_curves()
page.say(results.progress())
page.table(
    results.validation_table(), f"Out-of-fold Dice on the network's grid: {results.validation_caption()}"
)

# %% [markdown]
# ## Do SwinDAF3D's settings matter?
#
# The *feature size* is how many numbers describe each patch of the scan. The *window* is how many patches,
# along each side, are compared at once. The paper varies each and compares the results on its test set. We
# show test scores too, but choose on validation data: a test set that picks the winner also flatters it.

# %%
show_sensitivity(results)

# %% [markdown]
# ## How does this stand beside the paper?
#
# *SwinDAF3D: Pyramid Swin Transformers with Deep Attentive Features for Automated Finger Joint Segmentation
# in 3D Ultrasound Images for Rheumatoid Arthritis Assessment* used private scans of finger joints. Those
# scans are not these, so its figures give context, not a target.
# [A later chapter](segmentation_paper.py) recomputes its statistics.
#
# These tables score this run the paper's way, so they differ a little from those above. Every volume counts
# once, and only the fold with the highest validation Dice goes on to the test set. Fold scores from a best
# epoch are optimistic; their test scores are not, since the test set picked nothing.

# %%
FoldTable(results).show()

# %% [markdown]
# ## What was the protocol?
#
# Each volume is brought to the network's grid, and a network gives every voxel a probability of lying
# inside the outline. In training, the volumes are varied at random (*augmented*), so that the network cannot
# learn them by heart. [The labels' chapter](segmentation_labels.py) shows the reference outlines, and what a
# crop cuts from them.

# %%
page.table(
    protocol_table(cohort), f"The steps, beside those of the paper's sections 2.2, 2.5 and 3. {cohort.credit}"
)

# %% [markdown]
# [Our choices](#choices), where the paper is silent or we depart from it, have a page of their own.
#
# ## How was this run made?

# %%
page.table(
    provenance.settings_table(run, "segmentation"), "The segmentation settings, as a study file names them."
)
page.say(provenance.machine(run, "segmentation"))
