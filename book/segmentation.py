# %% [markdown]
# # How well can a network outline a 3D scan?

# %%
from synovia.report import figures, page, provenance
from synovia.report.book import shown_run
from synovia.report.segmentation.results import SegmentationResults

run = shown_run()
results = SegmentationResults(run)
cohort = results.cohort

page.answer(results.finding(), results.reservation(results.headline), results.choice(), cohort.caveat())

# %% [markdown]
# *Dice* is the overlap between a predicted outline $A$ and the reference $B$: 0 for none, 1 for a perfect
# match. *IoU* measures the same thing more sternly. *Surface Dice* is the share of the two surfaces that
# lie within one voxel of each other.
#
# $$\text{Dice} = \frac{2 \left|A \cap B\right|}{\left|A\right| + \left|B\right|} \qquad
#   \text{IoU} = \frac{\left|A \cap B\right|}{\left|A \cup B\right|}$$
#
# ## Which network does best?
#
# Scores are averaged within each patient first, so that everyone counts once, and the intervals are
# t-intervals on those means. Two networks are compared patient by patient.

# %%
GRIDS = "† On the network's resized grid, as in the paper."
page.table(results.test_table(), f"{results.test_caption()} Mean Dice is on each scan's own grid. {GRIDS}")
page.say(*results.comparison())
if "external" in results.splits:
    page.table(results.test_table("external"), f"{results.test_caption('external')} {GRIDS}")

# %% [markdown]
# ## How much do cases differ?

# %%
page.say(results.spread())
results.show_cases()
results.show_outlines()

# %% [markdown]
# ## How did training go?
#
# Each fold keeps the weights of the epoch with the highest validation Dice. Scoring that epoch on the cases
# that picked it, as the paper does, is optimistic. The last epoch was not picked, so it stands beside it.

# %%
page.table(
    results.validation_table(), f"Out-of-fold Dice on the network's grid: {results.validation_caption()}"
)
page.figure(
    figures.learning_curves(results.history, "Dice"),
    "A pair of lines for each fold. With attention modules the training loss has nine terms and the "
    f"validation loss one, so compare their shapes, not their heights. {cohort.credit}",
)
page.say(results.progress())

# %% [markdown]
# ## What did the paper report?
#
# *SwinDAF3D: Pyramid Swin Transformers with Deep Attentive Features for Automated Finger Joint Segmentation
# in 3D Ultrasound Images for Rheumatoid Arthritis Assessment* tested each network's best fold on 30 private
# volumes of finger joints. Those scans are not these, so its figures give context, not a target.

# %%
page.table(results.paper_table(), f"Quoted rows are from the paper's Table 2. {GRIDS} {cohort.caveat()}")

# %% [markdown]
# ## How does the method work?
#
# A whole volume, without the paper's centre crop, is resized to a fixed grid. A network gives every voxel
# a probability of lying inside the outline.
#
# The paper's baseline, the **3D UNet**, shrinks the volume through convolutions and grows it back.
# Its proposal, **SwinDAF3D**, reads the volume at four scales with a Swin Transformer, which relates voxels
# within shifting windows. At each scale an attention module picks what is useful from all four, and the
# refined features are pooled into one outline.
#
# With $p_i$ the probability for voxel $i$ of $N$, and $g_i$ its reference label, training lowers a Dice loss
# plus a cross-entropy:
#
# $$L = 1 - \frac{2 \sum_i p_i g_i}{\sum_i p_i^2 + \sum_i g_i^2}
#   - \frac{1}{N} \sum_i \left[ g_i \, \log \, p_i + (1 - g_i) \, \log (1 - p_i) \right]$$
#
# A network with attention modules also draws an outline from each scale $k$, before and after attention.
# That makes nine terms, with the weights $w_k$ = 0.4, 0.5, 0.7 and 0.8:
#
# $$L_{\text{total}} = L_{\text{output}} + \sum_{k=1}^{4} w_k \, (L_{\text{before},k} + L_{\text{after},k})$$
#
# ### Choices where the paper is silent
#
# Splits
# : Always by patient. The paper does not say that its own were.
#
# Cross-entropy
# : A mean over voxels, with the minus sign that the paper's equation 8 lacks.
#
# Widths
# : At `width: 1`, the UNet starts with 32 channels. SwinDAF3D's pyramid has 128, and its attention 64.
#
# SwinDAF3D's pyramid
# : The four Swin stages, each tapped before its patches are merged, and fused at half resolution.
#
# Augmentation
# : The paper names the kinds but not the strengths. Ours are turns of up to 10° within a frame, changes of
#   brightness and contrast of up to 20%, and mild blur and noise.
#
# Attention and pooling
# : Four separate attention modules, with group normalisation and PReLU. The pooling is dilated within a
#   frame only, at rates 1, 6, 12 and 18.
#
# ## How was this run made?

# %%
page.table(provenance.settings_table(run, "segmentation"), "The settings, as a study file names them.")
page.say(provenance.machine(run, "segmentation"))
