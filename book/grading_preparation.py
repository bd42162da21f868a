# %% [markdown]
# # What does the grader see?

# %%
from synovia.report import page
from synovia.report.book import shown_run
from synovia.report.grading import preparation

run = shown_run()
page.answer(*preparation.summary(run))

# %% [markdown]
# A network learns from whatever predicts the grade. If the clinic with the worst joints has its own scanner,
# that scanner's menu predicts the grade very well. So does a note such as “grade 2” typed on the screen.
# Preparation is there to take such shortcuts away, and to leave the anatomy.

# %%
preparation.show_examples(run)

# %% [markdown]
# ## How is a picture prepared?
#
# The paper names the steps but not how it took them, so the methods here are our own. A view's grey-scale
# and Doppler pictures are separate frames, and each is prepared on its own.
#
# Cut away the borders
# : A DICOM file usually says where on the screen the scan lies. Within that region, or else on the whole
#   screen, the field is the large speckled area: banners are flat, and scales and colour bars are narrow.
#   Where the echoes fade out without an edge, the dark below them stays, since it may be a shadow or fluid.
#
# Paint over the text
# : The beam smears every echo sideways. Bone and fascia can be thin from top to bottom, but tissue is hardly
#   ever tall and thin, as the strokes of letters, callipers and the Doppler box are. Those are filled in from
#   the tissue around them, which leaves a smooth patch.
#
# Soften the speckle
# : Each pixel is averaged with those neighbours that are about as bright (a bilateral filter). The grain
#   calms down, and edges stay sharp.
#
# Even out the contrast
# : The darkest and the brightest 0.5% of the tissue become black and white, though contrast is stretched no
#   more than twofold. A little histogram equalisation follows. One curve serves the whole picture, so what
#   was darker than its surroundings still is. Doppler colour keeps its hue.
#
# Make it square
# : The picture is stretched to a square, so that nothing is cut off. A lesion's mask is cut and stretched
#   with it. The *lesion crop* is the box around that mask, with a margin of 15%, taken before shrinking.
#
# ## What can it miss?
#
# Coloured text inside the field stays, because it could be flow. So can a faint label, a logo, a body marker
# or a lone tick of the depth scale. Now and then a steep, bright speck of tissue is painted over.
#
# **This is not anonymisation.** Look at your own pictures before you share them. If they are cropped and
# free of text already, `clean: false` under `grading` leaves them as they are, apart from their size.
