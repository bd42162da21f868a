# %% [markdown]
# # What can simulated joints tell us?

# %%
from synovia.report import page, phantom_figures

page.answer(
    "That the pipeline works, and how the methods behave on a known answer; never anything about patients.",
    "Both papers' scans are private, so this book can run on phantoms: joints built in software and scanned "
    "by a simulated probe.",
)
page.figure(
    phantom_figures.view_sheet(),
    "Twenty phantom views from three made-up vendors. From the top: MCP, PIP with power Doppler, wrist, "
    "knee, and MCP in the transverse plane. Every white bar in this chapter is 5 mm.",
)

# %% [markdown]
# ## What is in a phantom?
#
# One model of a joint, in millimetres, gives every sweep, view and mask. Joints differ in the outlines of
# their bones and in their proportions, and the joints of one patient share a build.
#
# The picture is not painted. Each tissue is filled with scatterers, whose echoes are summed by a pulse
# that narrows as the frequency rises, weakened with depth, and compressed to grey levels. Interfaces are
# bright only where they face the beam, and bone casts a shadow.

# %%
page.figure(phantom_figures.anatomy(), "A phantom MCP joint in the dorsal longitudinal plane, with its mask.")

# %% [markdown]
# The recess is not the only dark thing. Cartilage, veins, fat, a sloping tendon and the shadows of bone
# and of poor contact can all match its grey, and its own echo is uneven and its border blurred. Gain,
# depth and the probe's pose change from scan to scan.
#
# ## What does a sweep look like?
#
# The probe steps across an MCP, PIP or DIP joint with active synovitis. The mask covers the thickened
# synovium and any fluid within it.

# %%
page.figure(phantom_figures.sweep(), "One phantom sweep, with its mask in yellow.")

# %% [markdown]
# ## Where do the grades come from?
#
# From the EULAR-OMERACT scale. A view's grade is the higher of its two scores, or the grey-scale score
# where the exam has no Doppler.
#
# | Score | Grey-scale: the thickened synovium | Power Doppler: signal in the synovium |
# |---|---|---|
# | 0 | is absent | is absent |
# | 1 | stays below the line joining the bones | is a few single spots |
# | 2 | passes that line, with a flat or concave top | fills under half of it |
# | 3 | passes that line, with a convex top | fills over half of it |
#
# Thickening and flow vary smoothly, so many joints lie near a border. Two *simulated* readers each see
# the true severity with some noise, and so disagree mostly there.

# %%
page.figure(
    phantom_figures.grades(),
    "One phantom joint as it thickens (above; the dotted line joins the bones) and as its flow rises "
    "(below). Colour outside the recess, from a normal vessel or a flash of movement, does not count.",
)

# %% [markdown]
# ## Is the speckle right?
#
# Echoes from many small scatterers interfere, and the amplitude that results follows Rayleigh's law.

# %%
page.say(*phantom_figures.speckle_sentences())
page.figure(phantom_figures.speckle(), "Speckle in a uniform phantom, against theory.")

# %% [markdown]
# ## Is there a shortcut?
#
# A task that a threshold can solve would say nothing about a network. These are the scores to beat, on
# phantoms rendered for this page.

# %%
page.say(*phantom_figures.band_sentences())
page.say(*phantom_figures.grading_sentences())

# %% [markdown]
# ## What can they tell, and what not?
#
# Phantoms **can** show that a network learns anatomy from speckled pictures, that the splits, scores and
# tests do what they say, and what each method costs in time and memory.
#
# They **cannot** show:
#
# - **How well a model does on patients.** Real joints have erosions, crystals, tenosynovitis and far more
#   variety. The simulation leaves out refraction, and the knee is only a joint line, with no suprapatellar
#   recess. A model trained on phantoms should not be used on people.
# - **Which model is best.** A ranking on phantoms may not hold on real scans.
# - **That Doppler helps.** The grade is defined as the higher of the two scores, so a model that sees both
#   pictures wins by construction.
# - **How people read.** The readers are simulated, and their noise was set to give about the agreement
#   that the grading paper reports. The masks are exact, as no person's outline is.
# - **How a model travels.** The vendors are three styles of one simulator, and the later, external cohort
#   differs only in its mix of scanners, a harder contrast and a less steady probe.
#
# To learn any of these, run the book on your own scans. `synovia phantoms --out DIR` writes a phantom
# cohort as ordinary files, with a study file, as an example of how to lay them out.
