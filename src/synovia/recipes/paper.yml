# Each paper's settings and cohort sizes. "Ours" marks a choice where the paper is silent.
seed: 0
phantoms:
  volumes: {patients: 19, count: 102, size: [64, 256, 256]}
  views: {patients: 312, count: 1248}

segmentation:
  networks: [unet3d, swindaf3d]
  size: [64, 256, 256]
  width: 1.0
  feature_size: 48
  window: 7
  flips: [lateral, axial]
  test_share: 0.294        # 30 of 102 volumes
  folds: 6
  epochs: 50
  batch_size: 1
  optimiser: adam
  learning_rate: 0.0001
  weight_decay: 0.0001
  schedule: constant
  warmup_epochs: 0
  patience: null

grading:
  backbones: [swin_t]
  size: 224
  weights: pretrained
  frozen_stages: 0
  ordinal_weight: 0.5
  doppler_dropout: 0.15    # ours
  external_share: 0.15     # 47 of 312 patients
  test_share: 0.15         # another 47
  folds: 5
  epochs: 100
  batch_size: 32
  optimiser: adamw
  learning_rate: 0.0001
  weight_decay: 0.05
  schedule: cosine
  warmup_epochs: 0
  patience: 12
