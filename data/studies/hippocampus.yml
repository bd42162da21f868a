# The best recipe on real volumes: Medical Segmentation Decathlon, Task 4.
#   synovia run data/studies/hippocampus.yml --set segmentation.sheet=PATH/volumes.csv
base: best
segmentation:
  sheet: hippocampus/volumes.csv
  dataset: the Decathlon hippocampus MRI set
  mask_values: [1, 2]
