# The paper recipe, cut down to under a quarter of an hour on a laptop.
base: paper
phantoms:
  volumes: {patients: 18, count: 54, size: [24, 96, 96]}
  views: {patients: 60, count: 240}

segmentation:
  size: [16, 48, 48]
  width: 0.25
  window: 4
  feature_sizes: []
  windows: []
  slices: {size: [64, 64], width: 0.25, epochs: 40}
  flips: [lateral]
  folds: 2
  epochs: 5
  learning_rate: 0.003
  schedule: cosine
  warmup_epochs: 1

grading:
  size: 96
  frozen_stages: 2
  ordinal_weights: [0]
  experiment_folds: first
  folds: 2
  epochs: 2
  batch_size: 8
  learning_rate: 0.0002
  warmup_epochs: 0.5
