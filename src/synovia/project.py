"""Where the book, the notebooks and the data are: inside the installed package, or in the checkout."""

from pathlib import Path

_SHIPPED = Path(__file__).with_name("shipped")  # pyproject.toml puts them here in a wheel
PROJECT = _SHIPPED if _SHIPPED.exists() else Path(__file__).parents[2]
