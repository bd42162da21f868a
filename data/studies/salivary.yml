# The best recipe on real ultrasound: the HarmonicSS salivary gland benchmark.
#   synovia run data/studies/salivary.yml --set grading.sheet=PATH/images.csv
base: best
grading:
  sheet: salivary/images.csv
  dataset: the HarmonicSS salivary gland set
