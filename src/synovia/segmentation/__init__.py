"""Outlining the synovium in 3D sweeps."""
