"""Sparse to dense: fill in the frames of a sweep that nobody outlined."""
