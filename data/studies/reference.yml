# The study behind data/reference/: phantom cohorts of the papers' sizes, and about half an hour of
# training for each half on 2 cores.
base: demo
phantoms:
  volumes: {patients: 19, count: 102, size: [32, 128, 128]}
  views: {patients: 312, count: 1248}
segmentation:
  size: [24, 64, 64]
  folds: 2
  epochs: 30
grading:
  size: 224
  folds: 1
  epochs: 7
  batch_size: 16
