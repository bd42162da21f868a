"""``python -m synovia``, for an environment in which the command is not installed."""

from synovia.cli import main

main()
