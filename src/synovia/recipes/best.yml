# The most accurate models that the data allows, set up from the data.
base: paper
segmentation:
  networks: [compact_unet]
  # Chosen from the development scans, unless a study sets them. See docs/best-segmentation.md.
  auto: [size, voxel_mm, patch, levels, normalise, epochs]
  flips: [lateral]         # never top to bottom: the skin is always up
  augment: [warp, gain]
  folds: 5
  batch_size: 2
  optimiser: muon
  learning_rate: 0.01
  weight_decay: 0.01
  schedule: linear
  warmup_epochs: 1
  keep: last               # the rate has fallen to zero by then, and the validation scores stay unbiased
