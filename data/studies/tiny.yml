# The smallest study that exercises everything, in seconds. Its models are useless: it shows that the code
# runs and that its numbers have not drifted. The steps are few and small, because training amplifies the
# rounding differences between processors.
base: demo
phantoms:
  volumes: {patients: 6, count: 12, size: [8, 32, 32]}
  views: {patients: 12, count: 48}
segmentation:
  networks: [unet3d, swindaf3d]
  size: [8, 32, 32]
  width: 0.75
  epochs: 3
  batch_size: 2
  learning_rate: 0.0003
  schedule: constant
  warmup_epochs: 0
grading:
  backbones: [swin_t]
  ordinal_weights: []
  compare_inputs: false
  lesion_crop: false
  metadata: []
  size: 64
  weights: random
  epochs: 2
  learning_rate: 0.00001
  warmup_epochs: 0
