# The paper's networks on real volumes: Medical Segmentation Decathlon, Task 4, in under an hour on 2 cores.
#   synovia run hippocampus-networks --set segmentation.sheet=PATH/volumes.csv
base: demo
segmentation:
  sheet: hippocampus/volumes.csv
  dataset: the Decathlon hippocampus MRI set
  mask_values: [1, 2]
  size: [32, 48, 32]
  flips: []
  tolerance_mm: 1
  folds: 1
  epochs: 10
