# %% [markdown]
# # Where do the reference outlines come from?

# %%
from synovia.report import page
from synovia.report.book import shown_run
from synovia.report.segmentation.labels import Labels

labels = Labels(shown_run())

page.answer(*labels.origin(), labels.cohort.caveat())

# %% [markdown]
# ## What does a volume look like?
#
# A sweep is a stack of ordinary ultrasound frames. Cutting through the stack gives two more planes, which
# the probe never saw. Gaps and steps in an outline show there at once.

# %%
labels.show_volumes()

# %% [markdown]
# ## Must every frame be outlined?
#
# No. The paper's experts outlined some frames of each sweep. A 2D network, the *UNet++*, learnt from those
# frames and filled in the rest. The simpler way is to blend each outline into the next without looking at
# the scan, so that is the one to beat. [Our choices](#choices) give the details.

# %%
labels.show_sparse_and_dense()
labels.show_checks()

# %% [markdown]
# ## What did the crop cut off?
#
# The paper crops each volume around its centre, to spend the network's grid on the joint.

# %%
page.say(labels.crop())
