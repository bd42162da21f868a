# synovia.report.extension leaves out the chapters that a run has nothing for.
format: jb-book
root: index
chapters:
  - {file: cohort, title: The cohort}
  - {file: phantoms, title: The phantoms}
  - {file: segmentation, title: Outlining in 3D}
  - {file: grading, title: Grading from 0 to 3}
