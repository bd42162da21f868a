# The study behind data/reference/: every analysis of both papers, on phantoms, with training cut short so
# that it takes under an hour of processor time.
base: demo
phantoms:
  volumes: {patients: 19, count: 57, size: [32, 96, 96], outlined_every: 4}
  views: {patients: 160, count: 640}
segmentation:
  window: 7
  feature_sizes: [24, 36, 48, 60]
  windows: [3, 5, 7, 9]
  folds: 2
  epochs: 14
grading:
  ordinal_weights: [0, 0.5, 1]
  outline: true
  folds: 3
  epochs: 5
  batch_size: 16
