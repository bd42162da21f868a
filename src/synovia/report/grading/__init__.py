"""The tables, figures and sentences of the grading chapters."""
