"""The results of ``synovia bench`` and their tables, which need no torch."""
