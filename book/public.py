# %% [markdown]
# # How do the methods do on real images?

# %%
from synovia.report import page
from synovia.report.public import PublicResults

hippocampus, salivary, breast = map(PublicResults, ["hippocampus", "salivary", "breast"])

page.answer(
    "Three public data sets stand in for synovitis, since no set of it is public.",
    *(results.finding() for results in (hippocampus, salivary, breast)),
    "The paper recipe was cut down, and nnU-Net stopped long before it would have finished. Our recipe "
    "was designed with these sets in view, so expect less of it on new ones.",
)

# %% [markdown]
# These scores come with Synovia, and nothing on this page depends on this run. They test the methods on
# real images, but do not say how well a synovium would be outlined or graded.
#
# A *recipe* is a full set of settings. The `paper` recipe is each paper's method; ours, named `best`, sets
# itself up from the data.
#
# The paper recipe was cut down to fit a machine with no GPU, so its rows judge short trainings of small
# models, and not the papers' full ones. The last table of each section says by how much.
#
# ## Outlining: the hippocampus in MRI
#
# These are 210 volumes of the [Medical Segmentation Decathlon](http://medicaldecathlon.com), Task 4, labelled
# at Vanderbilt (CC BY-SA 4.0). Its two labels together are the target. No subject ids are published, so as a
# precaution each two consecutive cases count as one patient.

# %%
hippocampus.show()

# %% [markdown]
# ## Grading: salivary glands
#
# These are 178 ultrasound pictures from four vendors, borders and text included, from the HarmonicSS
# benchmark ([Zabotti et al. 2020](https://doi.org/10.3389/fmed.2020.581248); no licence is stated). Its
# authors graded them from 0 to 3 on an OMERACT scale. Pictures that agree on centre, sex, age, disease
# duration and diagnosis count as one patient's.
#
# Our recipe was designed on the development patients of seed 0, who make up most of every other split. Its
# scores pool all of its seeds, so they are optimistic. The paired differences use only the seeds that both
# recipes ran.

# %%
salivary.show()

# %% [markdown]
# ## Grading: breast lesions
#
# These are 202 ultrasound pictures from [BrEaST](https://doi.org/10.1038/s41597-024-02984-z) (CC BY 4.0),
# with its authors' BI-RADS categories merged to four steps: 2 to 3, 4a to 4b, 4c, and 5.

# %%
breast.show()

# %% [markdown]
# ## How can these be repeated?
#
# Get a data set from its link above, and list its files in a sheet: `patient`, `image` and `mask` for the
# volumes; `patient`, `grey` and `grade` for the views, with `mask`, `age` and `tissue` too for the breast.
# These runs used a part of each set, so yours will differ a little. In Synovia's source folder:
#
# ```sh
# synovia run hippocampus --out runs/hippocampus --set segmentation.sheet=PATH/volumes.csv
# synovia run salivary --out runs/salivary --set grading.sheet=PATH/images.csv
# synovia run breast --out runs/breast --set grading.sheet=PATH/images.csv
# python measure/public_scores.py hippocampus best runs/hippocampus
# ```
#
# Those run our recipe, and the last command copies a run's scores to this chapter. For any other run above,
# write a study file with its `seed` and the settings that its table lists.
