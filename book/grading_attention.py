# %% [markdown]
# # Where does the grader look?

# %%
from synovia.report import page
from synovia.report.book import shown_run
from synovia.report.grading.attention import Attention

attention = Attention(shown_run())
page.answer(attention.finding(), attention.cohort.caveat())

# %% [markdown]
# ## Is the evidence inside the mask?
#
# The paper shows two attention maps and judges them by eye. A few maps can be made to tell any story, so we
# also measure. A model that looked everywhere alike would put as much of its map inside the mask as the mask
# takes up of the picture. The table sets the two shares side by side, for the grey-scale picture.

# %%
attention.show_shares()

# %% [markdown]
# ## What do the maps look like?
#
# These views were picked before any map was drawn: the first test view of each of the three highest
# grades, with a Doppler picture if there is one.

# %%
attention.show_maps()

# %% [markdown]
# ## How are the maps made?
#
# A map answers one question: what raised the score $s$ of the grade that the model gave, against the mean
# of the four grades' scores? It is averaged over the model's folds.
#
# Our attentive head, in the `best` recipe
# : The model adds up one number for each cell of 28×28 pixels, so the map is exact: those very numbers,
#   where they favour the grade. The two methods below are for the paper's models.
#
# Swin Transformer
# : In each head, patch $i$ pays attention $A_{ij}$ to patch $j$. Raw attention is much the same whatever the
#   grade, so we weight it by its effect on $s$, and add up what each patch receives over the heads and blocks
#   of the last two stages:
#
#   $$M_j = \sum_{\text{heads}} \max \left( 0, \; \sum_i A_{ij} \frac{\partial s}{\partial A_{ij}} \right)$$
#
# Other backbones
# : Grad-CAM: the last feature maps, each weighted by its mean effect on $s$. It is coarser, as a rule one
#   cell for 32×32 pixels, so the two kinds of map are not on equal terms.
#
# A model with its own outline gets the map of the part that reads the pictures. What the outline's measures
# add is not in it.
#
# Maps of small pictures are coarse: at 96 pixels, the last stage has three cells a side.
# A map shows where the evidence was, not whether the reasoning was sound. Evidence outside the mask need not
# be a fault, either: the grades are defined by how far the synovium rises above the bones.
