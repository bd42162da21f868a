# The lesion crop and late fusion on real ultrasound: BrEaST, in under an hour on 2 cores.
#   synovia run data/studies/breast.yml --set grading.sheet=PATH/images.csv
base: paper
grading:
  sheet: breast/images.csv
  dataset: the BrEaST breast lesion set
  backbones: [swin_t]
  ordinal_weights: []
  metadata: [age, tissue]
  size: 112
  frozen_stages: 2
  folds: 3
  epochs: 6
  batch_size: 8
  learning_rate: 0.0002
  warmup_epochs: 1
