# %% [markdown]
# # What do the words mean?
#
# ## Scans
#
# Synovium
# : The lining of a joint. In *synovitis* it is inflamed: it thickens, and more blood flows in it.
#
# Grey-scale and power Doppler
# : Two kinds of ultrasound picture. The first shows tissue; the second adds blood flow, in colour.
#
# View
# : One look at one joint: a grey-scale picture, perhaps with a Doppler picture.
#
# Sweep, volume and frame
# : A probe that moves across a joint records a stack of pictures, or *frames*. The stack is a *sweep*, or a
#   *volume*, and its 3D pixels are *voxels*.
#
# Mask
# : An outline, stored as the set of pixels or voxels inside it.
#
# Reference
# : The outline or grade that a model is scored against. Where a model filled one in, it is *model-labelled*.
#
# Phantom
# : A joint built in software and scanned by a simulated probe. It is no evidence about patients.
#
# ## Training
#
# Network, model and weights
# : A *network* is a design. Its *weights* are the numbers that training adjusts, and a *model* is a network
#   with trained weights.
#
# Backbone
# : The part of a grader that turns a picture into *features*, the measurements that it has learnt to take.
#
# Convolution, transformer and attention
# : A *convolution* looks at each place's near neighbours. A *transformer* lets each place consult many
#   others, and *attention* is how much weight it gives to each.
#
# Loss
# : The number that training lowers. It grows with the distance between the answer and the reference.
#
# Epoch and batch
# : An *epoch* is one pass through the training cases, taken a few at a time, in *batches*.
#
# Learning rate
# : The size of the step that the weights take after each batch.
#
# Augmentation
# : Random changes to the training scans, such as flips, so that a network cannot learn them by heart.
#
# Recipe
# : A full set of settings. `paper` follows the papers, `demo` cuts that down to run in minutes, and `best` is
#   our own, which sets itself up from the data.
#
# Seed
# : The number that fixes every random draw, so that a run can be repeated.
#
# ## Testing
#
# Development, test and external test
# : *Development* patients train and choose the models. *Test* patients only score them. An *external test*
#   is a second such group, such as the patients seen last.
#
# Fold and validation
# : Each training, or *fold*, leaves some development patients out, to *validate* it. A score on them is *out
#   of fold*.
#
# Optimistic
# : Said of a score on the very cases that picked the epoch or the model. It tends to be too high.
#
# 95% interval
# : The range of true scores that the test patients leave plausible. For a mean over $n$ patients
#   with standard deviation $s$, it is the *t-interval*:
#
#   $$\text{mean} \; \pm \; t_{0.975,\, n-1} \, \frac{s}{\sqrt{n}}$$
#
# Bootstrap
# : A way to get an interval for any score: draw patients at random, with replacement, and score them again.
#
# Paired
# : Said of a difference between two models on the same cases, which cancels how hard those cases are.
#
# Bonferroni's correction
# : With $m$ comparisons, each is held to $0.05 / m$, so that a chance finding among them stays rare.
#
# Not shown to differ
# : The interval of the difference includes 0. That does not show that the two are equal.

# %% [markdown] tags=["segmentation"]
# ## Scores of an outline
#
# Dice and IoU
# : The overlap of two outlines, from 0 for none to 1 for a perfect match. IoU is the sterner:
#
#   $$\text{IoU} = \frac{\text{Dice}}{2 - \text{Dice}}$$
#
# Surface Dice
# : The share of the two surfaces, $S_A$ and $S_B$, that lies within a tolerance of the other. With $N_A$ and
#   $N_B$ the part of each that is so near:
#
#   $$\frac{\left|N_A\right| + \left|N_B\right|}{\left|S_A\right| + \left|S_B\right|}$$
#
# HD95
# : The distance within which 95% of each surface lies from the other. Lower is better.
#
# Bias and limits of agreement
# : The *bias* is the mean error of a measured volume. The *limits* lie 1.96 standard deviations of the errors
#   either side of it, and should hold 95% of single errors.
#
# ICC
# : The intraclass correlation, which is 1 when the measured and the reference volumes are equal.
#
# GMAC
# : Thousands of millions of multiply-accumulates: a count of a network's arithmetic.

# %% [markdown] tags=["grading"]
# ## Scores of a grade
#
# Quadratic κ
# : Agreement beyond chance, from 0 for chance to 1. $O_{ij}$ counts the views with reference grade $i$ and
#   predicted grade $j$, and $E_{ij}$ is the count that chance would give:
#
#   $$\kappa = 1 - \frac{\sum_{i,j} (i - j)^2 \, O_{ij}}{\sum_{i,j} (i - j)^2 \, E_{ij}}$$
#
# Accuracy, within one and mean error
# : The share of views with the exact grade, the share at most one grade off, and the average miss in grades.
#
# Recall, precision and macro F1
# : *Recall* $R$, or sensitivity, is the share of a grade's views that were given it. *Precision* $P$, or
#   positive predictive value, is the share of the views given it that have it. *Macro F1* is the mean over
#   the grades of:
#
#   $$F_1 = \frac{2 P R}{P + R}$$
#
# ROC curve and AUC
# : The curve plots recall against false alarms. The area under it, the *AUC*, is the chance that a view with
#   the grade is ranked above a view without it: 0.5 is guessing.
#
# Calibration
# : How well a model's confidence matches how often it is right.
#
# Ordinal
# : Said of a model that is told that grades have an order. A *multiclass* model is not.
