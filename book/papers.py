# %% [markdown]
# # Where is each table and figure of the papers?

# %%
from synovia.report import gathered, page
from synovia.report.book import shown_run

halves = shown_run().study.halves
page.answer(gathered.map_finding(halves), "A counterpart repeats the analysis, on this run's data.")

# %% [markdown]
# ## The segmentation paper
#
# *SwinDAF3D: Pyramid Swin Transformers with Deep Attentive Features for Automated Finger Joint Segmentation
# in 3D Ultrasound Images for Rheumatoid Arthritis Assessment*

# %%
gathered.show_map("segmentation", halves)

# %% [markdown]
# ## The grading paper
#
# *Vision transformer-based ordinal model for semi-quantitative synovitis grading on musculoskeletal
# ultrasound: a retrospective study with internal and external validation*

# %%
gathered.show_map("grading", halves)

# %% [markdown]
# (choices)=
# ## What did we choose where they are silent?
#
# A paper cannot hold every detail. These are our choices for the `paper` recipe, and the few places where we
# depart from a paper on purpose. None was tuned to meet a paper's numbers. A study can set some of them
# otherwise: [its methods](manuscript.py) say what this one did.

# %% [markdown] tags=["segmentation"]
# ### Outlining: the data
#
# Splits
# : Always by patient. The paper does not say that its own were.
#
# The centre crop
# : The paper gives no size, so there is none unless the study sets `crop`.
#
# Augmentation
# : The paper names the kinds but not the strengths. Ours are turns of up to 10° within a frame, changes of
#   brightness and contrast of up to 20%, and mild blur and noise, drawn afresh in every epoch.
#
# Flips
# : A flip from top to bottom puts bone above skin. The `paper` recipe does it, as the paper did; other
#   studies need not.
#
# Frames with no outline
# : They are unknown, and never taught as empty, unless the sheet lists them as looked at. The paper names a
#   2D UNet++ to fill them in, and leaves the method to earlier work. Where references were filled in, we also
#   score on the drawn frames alone.
#
# Who teaches the UNet++
# : Development patients only. A fifth of them are kept back to pick the best epoch. They shape each other's
#   masks across folds, so out-of-fold scores are less independent than test scores.
#
# Filling in
# : Drawn frames stay exactly as drawn. Between them, the network's errors on the two nearest drawn frames are
#   interpolated and taken off its prediction, and pieces that touch no drawn outline are dropped. Beyond the
#   last outline the correction fades over one gap, and then the network decides alone.
#
# Plain interpolation
# : Our yardstick for the UNet++ blends the outlines' signed distances. It shrinks to nothing at an empty
#   frame, or one gap beyond the last outline.
#
# ### Outlining: the networks
#
# Widths
# : The paper states only the Swin encoder's 48 channels. Our 3D UNet starts from 32, UNETR++ runs from 32 to
#   256, and TransUNet has 12 transformer layers of 768. A study's `width` scales them all, down to a few
#   channels, and the number of attention heads with them.
#
# The deep-attention head
# : One design serves DAF3D and SwinDAF3D. Its pyramid has 128 channels and its features 64, with group
#   normalisation and PReLU. The four attention modules share no weights. The pooling is dilated within a
#   frame only, at rates 1, 6, 12 and 18. Nine outputs are supervised.
#
# DAF3D's encoder
# : A 3D ResNeXt-50, whose last two stages are dilated and keep their grid. The levels are fused at half the
#   frames and a quarter of the rows and columns.
#
# The Swin encoder
# : Two blocks a stage. SwinDAF3D takes each stage's features before its patches are merged, and fuses them at
#   half resolution. Swin UNETR takes them after, and with the same weights gives the same output as MONAI's.
#
# UNETR++
# : Three blocks a stage, with 64 summaries, or 32 in the deepest. Equation 4 sums over every token, which
#   would push the softmax to all or nothing, so we scale queries and keys to unit length and learn the
#   divisor.
#
# Other sizes
# : UNETR++ and TransUNet learn weights for each place on the study's grid, to which every scan is resized.
#   Handed another grid, they stretch those weights to fit.
#
# Starting weights
# : Random, with no pretraining. An untrained network gives a voxel about a 2% chance of being synovium, which
#   spares it from first learning that most of a scan is not.
#
# Cross-entropy
# : A mean over voxels, with the minus sign that the paper's equation 8 lacks.
#
# ### Outlining: the scores
#
# The headline
# : Dice on the untouched test set, for the average of the folds. It is measured on the scan's own grid, where
#   whatever resizing or cropping lost counts as an error.
#
# Fold scores
# : The paper reports each fold's best epoch, picked on that same fold, and tests the best fold's model. We
#   show that too, marked as optimistic, beside the last epoch.
#
# Surfaces
# : A mask's surface is what one step of erosion removes. The paper's tolerance of one voxel is a different
#   length along each axis, so we also measure in millimetres.
#
# Tests between networks
# : We repeat the paper's test over folds, two-sided, but rest our conclusions on a test over patients.
#
# Table 3
# : Each setting is trained on the first fold only. The paper compares them on its test set; we show that, but
#   choose on validation data.
#
# Table 4
# : Its “GFLOPs” match a count of multiply-accumulates, so that is what we count.

# %% [markdown] tags=["grading"]
# ### Grading: the data
#
# One case
# : One view of one joint: a grey-scale picture, with or without a power Doppler picture. The two are separate
#   frames, and are not aligned.
#
# Cleaning
# : “Speckle-aware normalization” is mild edge-preserving smoothing, percentile scaling and mild contrast
#   enhancement, the same for every vendor. [The pictures' chapter](grading_preparation.py) gives each step.
#
# Augmentation
# : Random crops and left-right flips. Nothing alters colour, which is the Doppler signal.
#
# The external test
# : The latest patients by `date`, or those that the sheet's `split` names. It has no part in any choice.
#
# ### Grading: the model
#
# Two pictures
# : One backbone reads both, and their features are joined. A learned stand-in takes the place of a missing
#   Doppler picture. Doppler is also dropped from 15% of training views at random, so that its absence is no
#   clue.
#
# Grade weights
# : The inverse of each grade's frequency in the training cases.
#
# The ordinal term
# : The chance that the grade is above a threshold is summed from the four grades' probabilities. The
#   multiclass model is the same with λ = 0. The search tries λ = 0, 0.25, 0.5, 1 and 2.
#
# The weights that are kept
# : Training stops early on the validation loss, as in the paper. It keeps the epoch with the highest
#   validation κ: on a small fold the lowest loss can belong to an epoch that has learnt nothing.
#
# The lesion crop
# : The box around the reference mask, whose features join the whole picture's. A mask gives part of the
#   answer away, so this is an upper bound, and never the model that grades new scans.
#
# Attention maps
# : Swin's attention, weighted by its effect on the predicted grade, and Grad-CAM for the other backbones. We
#   also measure how much of a map lies inside the mask.
#
# ### Grading: the scores
#
# The headline
# : κ on the untouched test set, for the average of the folds of the model that validated best.
#
# κ, AUC and macro F1
# : κ has quadratic weights on the full scale from 0 to 3, even where a grade does not occur. AUC sets each
#   grade against the rest and is the mean over the grades that occur. Macro F1 is the mean over those that
#   the reference or the model gives.
#
# Intervals
# : Patients are resampled 2,000 times. A score's interval spans the middle 95% of its resampled values,
#   widened for few patients, and can still be a little narrow. A difference gets a t-interval from their
#   spread. There is no interval with fewer than five patients, or for a score that no resample moves,
#   such as a perfect one.
#
# Subgroups
# : They are compared in pairs, with Bonferroni's correction, if each has at least ten patients.
#
# The reader study
# : The paper does not name its test. Ours swaps each patient's two sets of readings at random.
