# Is swindaf3d_fast as accurate as swindaf3d? On phantoms, with enough test patients for a narrow interval.
base: demo
seed: 1  # the cohort of seed 0 served in designing the network
phantoms:
  volumes: {patients: 60, count: 120, size: [24, 96, 96]}
segmentation:
  networks: [swindaf3d, swindaf3d_fast]
  test_share: 0.4
  folds: 1
  epochs: 14
