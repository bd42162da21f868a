"""Explore a whole run with widgets: any model, fold and case."""

from synovia.exploring.widgets import FoldExplorer

__all__ = ["FoldExplorer"]
