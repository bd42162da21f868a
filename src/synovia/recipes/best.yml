# The most accurate models that the data allows, set up from the data. Ours, not the papers'.
base: paper

segmentation:
  networks: [compact_unet]
  # Chosen from the development scans, unless a study sets them. See docs/best-segmentation.md.
  auto: [size, voxel_mm, patch, levels, normalise, epochs]
  flips: []                # mirroring did not help, in training or in testing
  augment: [warp, gain]
  test_shift: true
  folds: 5
  batch_size: 2
  optimiser: muon
  learning_rate: 0.01
  weight_decay: 0.3
  schedule: linear
  warmup_epochs: 1
  keep: last               # the rate has fallen to zero by then, and no validation score picks the epoch

grading:
  # Chosen by the number of development views, unless a study sets them. See docs/best-grading.md.
  auto: [head, backbones, size, aspect, learning_rate, epochs]
  head: attentive          # on a frozen backbone; a large set fine-tunes Swin-T instead
  backbones: [dinov2_s]
  frozen_stages: 2         # when fine-tuning
  batch_size: 16
  warmup_epochs: 1
  patience: null
  keep: last               # no epoch is chosen, so out-of-fold scores and calibration are not flattered
  outline: true            # if the sheet has masks; validation κ decides whether it is used
  # The paper's experiments are left to the paper recipe.
  ordinal_weights: []
  compare_inputs: false
  lesion_crop: false
  metadata: []
