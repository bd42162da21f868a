# Each paper's settings and cohort sizes. "Ours" marks a choice where the paper is silent.
seed: 0
phantoms:
  volumes: {patients: 19, count: 102, size: [64, 256, 256]}
  views: {patients: 312, count: 1248}

segmentation:
  networks: [unet3d, daf3d, swin_unetr, unetr_pp, transunet, swindaf3d, swindaf3d_fast]  # the last is ours
  size: [64, 256, 256]
  width: 1.0
  feature_size: 48
  window: 7
  feature_sizes: [24, 36, 48, 60]
  windows: [3, 5, 7, 9]
  experiment_folds: first  # Table 3 gives one model for each setting
  densify: true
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
  backbones: [swin_t, resnet50, densenet121, efficientnet_b0]
  size: 224
  weights: pretrained
  frozen_stages: 0
  clean: true
  ordinal_weight: 0.5
  ordinal_weights: [0, 0.25, 0.5, 1, 2]  # ours; 0 is the multiclass model
  compare_inputs: true
  lesion_crop: true
  metadata: [diagnosis, joint]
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
