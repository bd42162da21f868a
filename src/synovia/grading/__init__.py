"""Grading synovitis from 0 to 3 in 2D views."""
