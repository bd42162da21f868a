"""Turn the sheet's columns that late fusion uses, such as diagnosis and joint, into numbers."""

import numpy as np
import pandas as pd

from synovia.runs import METADATA_PREFIX

NUMERIC_SHARE = 0.9  # a column of ages may still hold a "90+"


def encode_metadata(cases: pd.DataFrame) -> pd.DataFrame:
    """A float32 row for each case, by case code. Scales and categories come from development cases alone.

    Numbers are standardised and text is one-hot. An empty cell, or a category not seen there, gives zeros.
    """
    cases = cases.set_index("case")
    is_development = cases["split"] == "development"
    parts = []
    for _, column in cases.filter(regex=f"^{METADATA_PREFIX}").items():
        text = column.fillna("").astype(str).str.casefold()
        numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce").replace(
            [np.inf, -np.inf], np.nan
        )
        is_known = is_development & (text != "")
        if is_known.any() and numbers[is_known].notna().mean() >= NUMERIC_SHARE:
            known = numbers[is_known]
            parts.append(((numbers - known.mean()) / (known.std(ddof=0) or 1)).fillna(0))
        else:
            parts += [text == category for category in sorted(set(text[is_known]))]
    return pd.concat(parts, axis=1).astype(np.float32)
