"""What is checked before any training, and the ``synovia check`` command that does only that."""
