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
# $$A_k = \text{sigmoid}\left(f_k(F_k, F_{\text{all}})\right)$$
#
# $$F_k^{\text{refined}} = g_k(F_k, A_k \odot F_{\text{all}})$$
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
# $$\hat{z} = z + \text{attention}(\text{norm}(z))$$
#
# $$z_{\text{next}} = \hat{z} + \text{perceptron}(\text{norm}(\hat{z}))$$

# %%
networks.show_diagram("swin_unetr")

# %% [markdown]
# ### UNETR++: two cheap questions for one dear one
#
# *Efficient paired attention* (EPA) asks where to look and which channels to trust, with the same queries and
# keys for both. The first branch compares each token with a few dozen summaries of the whole volume,
# $\tilde{K}$ and $\tilde{V}$. The second compares channels with channels (equations 3 and 4):
#
# $$X_{\text{spatial}} = \text{softmax}\left(\frac{Q \tilde{K}^{\top}}{\sqrt{d}}\right) \tilde{V}$$
#
# $$X_{\text{channel}} = V \, \text{softmax}\left(\frac{Q^{\top} K}{\sqrt{d}}\right)$$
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
# ### SwinDAF3D-fast: ours, for less work
#
# This network is not in the paper. Nearly all of SwinDAF3D's work lies on its finest grid, in the first Swin
# stage and the attention modules. Ours puts two narrow convolutions in the place of that stage, and fuses the
# four levels on a grid half as fine, which has an eighth of the voxels. One last block takes the outline's
# detail from those convolutions. The pyramid, the deep attention and the loss are unchanged.
#
# ### Compact UNet: ours, for the `best` recipe
#
# This one is not in the paper either. It is a UNet that does little at full resolution: each cell of 2×2×2
# voxels enters as eight channels, so no detail is thrown away, and one thin block at the end places the
# edges. Its skip connections are added rather than joined. The time that this saves goes into more training.
#
# No numbers can be quoted for these two. [The public data sets](public.py) are their fairest test.
#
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
# $$L_{\text{CE}} = - \frac{1}{N} \sum_i \left[ g_i \, \log \, p_i +
#   (1 - g_i) \, \log (1 - p_i) \right]$$
#
# The first rewards overlap, however small the synovium. The second, the cross-entropy (CE), punishes
# confident mistakes voxel by voxel. Most of the networks learn from their sum (equation 9):
#
# $$L = L_{\text{Dice}} + L_{\text{CE}}$$
#
# In training, those with deep attention also draw an outline from each level $k$, before and after it, and
# each is scored by the same sum. That makes nine terms, with the weights $w_k$ = 0.4, 0.5, 0.7 and 0.8
# (equations 10 and 11):
#
# $$L_{\text{total}} = L_{\text{output}} + \sum_{k=1}^{4} w_k \, (L_{\text{before},k} + L_{\text{after},k})$$
#
# The paper leaves many widths and details unstated; [our choices](#choices) are listed with the others.
