# synovia.report.extension leaves out the chapters that a run has nothing for.
format: jb-book
root: index
parts:
  - caption: The data
    chapters:
      - {file: cohort, title: The cohort}
      - {file: evaluation, title: The new cohort}
      - {file: phantoms, title: The phantoms}
  - caption: Outlining in 3D
    chapters:
      - {file: segmentation, title: Results}
      - {file: segmentation_statistics, title: Statistics}
      - {file: segmentation_labels, title: The outlines}
      - {file: segmentation_networks, title: The networks}
      - {file: segmentation_paper, title: The paper's numbers}
  - caption: Grading from 0 to 3
    chapters:
      - {file: grading, title: Results}
      - {file: grading_experiments, title: Experiments}
      - {file: grading_subgroups, title: Subgroups}
      - {file: grading_errors, title: Errors}
      - {file: grading_confidence, title: Confidence}
      - {file: grading_attention, title: Attention}
      - {file: grading_readers, title: The reader study}
      - {file: grading_preparation, title: The pictures}
      - {file: grading_paper, title: The paper's numbers}
  - caption: A closer look
    chapters:
      - {file: explore, title: Explore the folds}
      - {file: public, title: Public data sets}
      - {file: speed, title: Speed}
  - caption: For a manuscript
    chapters:
      - {file: manuscript, title: Methods and model card}
      - {file: downloads, title: Tables and figures}
      - {file: papers, title: A map of the papers}
      - {file: glossary, title: Glossary}
