# The four backbones, and ordinal against multiclass, on real ultrasound: the HarmonicSS salivary gland
# benchmark, in under an hour on 2 cores.
#   synovia run data/studies/salivary.yml --set grading.sheet=PATH/images.csv
base: paper
grading:
  sheet: salivary/images.csv
  dataset: the HarmonicSS salivary gland set
  ordinal_weights: [0]
  metadata: []
  size: 160
  frozen_stages: 2
  folds: 3
  epochs: 12
  batch_size: 8
  learning_rate: 0.0002
  warmup_epochs: 1
