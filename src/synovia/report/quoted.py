"""The papers' own numbers, which a page always marks as quoted."""

import pandas as pd

from synovia.project import PROJECT


def read_quoted(name: str) -> pd.DataFrame:
    return pd.read_csv(PROJECT / "data" / "quoted" / f"{name}.csv", dtype={"arm": str})
