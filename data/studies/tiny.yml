# The smallest study that exercises everything, in seconds. It shows that the code runs and that its
# numbers have not drifted; its models are useless.
base: demo
phantoms:
  volumes: {patients: 6, count: 8, size: [8, 32, 32]}
  views: {patients: 12, count: 40}
segmentation:
  size: [8, 32, 32]
  width: 0.125
  epochs: 3
grading:
  size: 64
  weights: random
  epochs: 2
