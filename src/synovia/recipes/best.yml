# The most accurate models that the data allows, set up from the data.
base: paper
