# %% [markdown]
# # How do the networks differ?

# %%
from synovia.report.book import shown_run
from synovia.report.segmentation.networks import Networks

networks = Networks(shown_run())
networks.show_answer()

# %% [markdown]
# Every network takes a volume and gives each voxel a probability of being synovium. Its *encoder* reads the
# scan on ever coarser grids, trading detail for context, and keeps a stack of learned measurements, or
# *channels*, at every place. The rest of the network turns those *features* back into an outline.
#
# Two kinds of layer do the reading. A *convolution* looks at a voxel's near neighbours. A *transformer* lets
# each place consult many others and learn which of them matter, as you might check a dark patch against the
# bone beneath it.

# %%
networks.show_designs()

# %% [markdown]
# ## What is inside each?
#
# ### 3D UNet: down and up again
#
# The baseline halves the grid four times, then doubles it four times. On the way up, *skip connections*
# (dashed) hand back the detail that was lost on the way down.

# %%
networks.show_diagram("unet3d")

# %% [markdown]
# ### DAF3D: every scale consults the others
#
# Fine features know where an edge is; coarse ones know whether it is the right edge. DAF3D reads the scan at
# four levels, adds each into the next finer one (dashed), and fuses all four. An attention module then makes
# a gate $A_k$ for level $k$, from 0 to 1 at every voxel, which lets through the part of the fused features
# that this level needs (the paper's equations 5 and 6):
#
# $$A_k = \text{sigmoid}\left(f_k(F_k, F_{\text{all}})\right) \qquad
#   F_k^{\text{refined}} = g_k(F_k, A_k \odot F_{\text{all}})$$
#
# Here $f_k$ and $g_k$ are three convolutions each, and $\odot$ multiplies voxel by voxel. Last, the refined
# features are pooled by *dilated* convolutions, which reach from near to far, to suit a synovium of any size.

# %%
networks.show_diagram("daf3d")

# %% [markdown]
# ### Swin UNETR: a transformer on the way down
#
# The scan is cut into small patches, or *tokens*. Each token asks a question (its query, $Q$), compares it
# with the others' labels (their keys, $K$, of length $d$) and collects what the best matches hold (their
# values, $V$). This is equation 2, with a learned bias $B$ for where two tokens lie relative to each other:
#
# $$\text{attention}(Q, K, V) = \text{softmax}\left(\frac{Q K^{\top}}{\sqrt{d}} + B\right) V$$
#
# Comparing every token with every other would cost too much, so a *Swin block* compares them within windows
# of 7×7×7. Every second block shifts the windows, which lets news cross their borders. A block adds what it
# finds to the tokens $z$, and then passes each through a small network of its own (equation 1):
#
# $$\hat{z} = z + \text{attention}(\text{norm}(z)) \qquad
#   z_{\text{next}} = \hat{z} + \text{perceptron}(\text{norm}(\hat{z}))$$

# %%
networks.show_diagram("swin_unetr")

# %% [markdown]
# ### UNETR++: two cheap questions for one dear one
#
# *Efficient paired attention* (EPA) asks where to look and which channels to trust, with the same queries and
# keys for both. The first branch compares each token with a few dozen summaries of the whole volume,
# $\tilde{K}$ and $\tilde{V}$. The second compares channels with channels (equations 3 and 4):
#
# $$X_{\text{spatial}} = \text{softmax}\left(\frac{Q \tilde{K}^{\top}}{\sqrt{d}}\right) \tilde{V} \qquad
#   X_{\text{channel}} = V \, \text{softmax}\left(\frac{Q^{\top} K}{\sqrt{d}}\right)$$
#
# Convolutions then blend the two answers.

# %%
networks.show_diagram("unetr_pp")

# %% [markdown]
# ### TransUNet: a transformer at the bottom
#
# At the bottom of a UNet only 1,024 places are left, few enough for each to consult all the others. TransUNet
# puts its transformer there, and leaves the rest to convolutions.

# %%
networks.show_diagram("transunet")

# %% [markdown]
# ### SwinDAF3D: the paper's proposal
#
# SwinDAF3D joins the encoder of Swin UNETR to the attention modules of DAF3D. Setting it beside DAF3D asks
# what the transformer adds, and beside Swin UNETR, what deep attention adds. Neither comparison is pure: it
# also fuses its levels on a finer grid than DAF3D, and has no decoder at full resolution.

# %%
networks.show_diagram("swindaf3d")

# %% [markdown]
# ## What does each cost?
#
# Arithmetic is counted in GMAC: thousands of millions of multiply-accumulates, each one multiplication and
# one addition. The paper heads its column "GFLOPs", but its figures match this count, which is half the
# number of operations. Memory and time depend on the machine and the size of the volume, so compare them
# within a source and not between the two.

# %%
networks.show_costs()
networks.show_counts()

# %% [markdown]
# ## What does attention do to the features?
#
# These maps show each level's features before and after its attention module, from the finest level (1) to
# the deepest (4). Look for the synovium standing apart from its surroundings; whether it is brighter or
# darker means nothing. One frame illustrates the idea. It cannot show that one network is better.

# %%
networks.show_features()

# %% [markdown]
# ## What do they learn from?
#
# Training lowers a *loss*, which grows with the distance between the network's answer and the reference.
# With $p_i$ the probability for voxel $i$ of $N$, and $g_i$ its reference label, the loss has two parts
# (equations 7 and 8):
#
# $$L_{\text{Dice}} = 1 - \frac{2 \sum_i p_i g_i}{\sum_i p_i^2 + \sum_i g_i^2}$$
#
# $$L_{\text{entropy}} = - \frac{1}{N} \sum_i \left[ g_i \, \log \, p_i +
#   (1 - g_i) \, \log (1 - p_i) \right]$$
#
# The first rewards overlap, however small the synovium. The second, the cross-entropy, punishes confident
# mistakes voxel by voxel. Four of the networks learn from their sum (equation 9):
#
# $$L = L_{\text{Dice}} + L_{\text{entropy}}$$
#
# In training, DAF3D and SwinDAF3D also draw an outline from each level $k$, before and after attention, and
# each is scored by the same sum. That makes nine terms, with the weights $w_k$ = 0.4, 0.5, 0.7 and 0.8
# (equations 10 and 11):
#
# $$L_{\text{total}} = L_{\text{output}} + \sum_{k=1}^{4} w_k \, (L_{\text{before},k} + L_{\text{after},k})$$
#
# ## What did we choose where the paper is silent?
#
# Widths
# : The diagrams give the channels at `width: 1`. The paper states only the Swin encoder's 48. A study's
#   `width` scales them all, down to a few channels, and the number of attention heads with them.
#
# The deep-attention head
# : One design serves DAF3D and SwinDAF3D. Its pyramid has 128 channels and its features 64, with group
#   normalisation and PReLU. The four attention modules share no weights. The pooling is dilated within a
#   frame only, at rates 1, 6, 12 and 18.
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
