"""The tables, figures and sentences of the segmentation chapters."""
