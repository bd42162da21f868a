# The grader on real ultrasound: the HarmonicSS salivary gland benchmark, in under an hour on 2 cores.
#   synovia run data/studies/salivary.yml --set grading.sheet=PATH/images.csv
base: paper
grading:
  sheet: salivary/images.csv
  dataset: the HarmonicSS salivary gland set
  frozen_stages: 2
  epochs: 10
  batch_size: 8
  warmup_epochs: 1
