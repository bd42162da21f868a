"""Simulated joints: one anatomy, from which B-mode sweeps, graded views and power Doppler are rendered."""

from synovia.phantom.views import write_views
from synovia.phantom.volumes import write_volumes

__all__ = ["write_views", "write_volumes"]
