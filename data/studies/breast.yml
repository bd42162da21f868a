# The best recipe on real ultrasound: BrEaST, with BI-RADS merged to four grades.
#   synovia run data/studies/breast.yml --set grading.sheet=PATH/images.csv
base: best
grading:
  sheet: breast/images.csv
  dataset: the BrEaST breast lesion set
