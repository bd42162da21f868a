"""A few views before and after their preparation, for the book."""

import numpy as np
import pandas as pd

from synovia.data.cohorts import load_prepared
from synovia.data.images import read_image
from synovia.pictures import outlined
from synovia.runs import Groups, Run, write_groups

SHOWN = 6


def save_cleaning(run: Run) -> None:
    """Save each case's ``before`` (rows, columns, 3), ``after`` (size, size, 3) and ``is_doppler``."""
    files = run.files("grading").set_index("case")
    groups: Groups = {}
    for case in choose_views(run.cases("grading")).itertuples():
        picture = read_image(files.loc[case.case, f"{case.picture}_file"])
        (after,) = load_prepared(run, case.prepared, [case.picture])
        groups[case.case] = {
            "before": np.array(outlined(picture.pixels, aspect=picture.aspect)),
            "after": after.transpose(1, 2, 0),
            "is_doppler": np.array(case.picture == "doppler"),
        }
    write_groups(groups, run.pictures_file("grading", "cleaning"))


def choose_views(cases: pd.DataFrame) -> pd.DataFrame:
    """Development views with the ``picture`` to show, whatever they look like.

    The vendors take turns, each with its next patient. Every second picture is Doppler, if there is one.
    """
    views = cases.query("split == 'development'").sort_values("has_doppler", ascending=False, kind="stable")
    views = views.assign(vendor=views.get("vendor", "")).fillna({"vendor": ""})
    views = views.drop_duplicates(["patient", "vendor"])
    turn = views.groupby("vendor").cumcount()
    chosen = views.loc[turn.sort_values(kind="stable").index[:SHOWN]]
    doppler = chosen["has_doppler"] & (np.arange(len(chosen)) % 2 == (len(chosen) > 1))
    return chosen.assign(picture=np.where(doppler, "doppler", "grey"))
