"""The book's scores and intervals, for the predictions of any tool: ``synovia score``."""
