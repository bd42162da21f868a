"""Where the book's sources and the notebooks are: in the checkout that Synovia was installed from."""

from pathlib import Path

PROJECT = Path(__file__).parents[2]
