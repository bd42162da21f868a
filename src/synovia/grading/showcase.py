"""Save what the book shows of single test views: attention maps, and a gallery of errors."""

import numpy as np
import pandas as pd

from synovia.data.cohorts import load_prepared
from synovia.grading.metrics import PROBABILITIES
from synovia.grading.prediction import FoldGraders
from synovia.grading.preparation import INPUTS
from synovia.runs import Run, write_groups, write_table

MOST_MEASURED = 64  # views; a map costs a backward pass through every fold
ERRORS_SHOWN, CORRECT_SHOWN = 6, 2


def save_gallery(run: Run) -> None:
    """The best model's most distant errors, then the most confident, and two views that it got right."""
    cases = _test_views(run, run.best_model("grading"))
    cases = cases.assign(
        distance=(cases["grade"] - cases["predicted"]).abs(), confidence=cases[PROBABILITIES].max(axis=1)
    )
    errors = _in_turns(cases.query("distance > 0").sort_values(["distance", "confidence"], ascending=False))
    correct = cases.query("distance == 0").sort_values(["has_doppler", "grade"], ascending=False)
    shown = pd.concat([errors.head(ERRORS_SHOWN), correct.head(CORRECT_SHOWN)])
    groups = {case.case: _pictures(run, case.prepared) for case in shown.itertuples()}
    write_groups(groups, run.pictures_file("grading", "gallery"))


def save_attention(run: Run) -> None:
    """The best and each main model's maps of three test views, and the share that lies inside the masks.

    The views shown are the first of each of the three highest grades, with Doppler if there is one.
    """
    models = run.compared("grading")
    cases = _test_views(run, models[0])
    shown = cases.sort_values(["grade", "has_doppler"], ascending=False).drop_duplicates("grade").head(3)
    groups = {case.case: _pictures(run, case.prepared) for case in shown.itertuples()}
    masked = cases[[load_prepared(run, key, ["mask"])[0].any() for key in cases["prepared"]]]
    measured = _in_turns(masked).head(MOST_MEASURED)
    keys = pd.concat([shown, measured]).drop_duplicates("case").set_index("case")["prepared"]

    rows = []
    for model in models:
        grades = _test_views(run, model).set_index("case")["predicted"][keys.index]
        maps = FoldGraders(run, model).explain((load_prepared(run, key, INPUTS) for key in keys), grades)
        for (case, key), both in zip(keys.items(), maps, strict=True):
            if case in groups:
                groups[case][model] = np.rint(255 * both / (both.max() or 1)).astype(np.uint8)
            (mask,) = load_prepared(run, key, ["mask"])
            if case in set(measured["case"]):
                inside = both[0][mask].sum() / both[0].sum() if both[0].any() else np.nan
                rows.append((model, case, inside, mask.mean()))
    write_groups(groups, run.pictures_file("grading", "attention"))
    write_table(
        pd.DataFrame(rows, columns=["model", "case", "inside", "area"]),
        run.table_file("grading", "attention"),
    )


def _test_views(run: Run, model: str) -> pd.DataFrame:
    cases = run.test("grading")
    return cases[(cases["model"] == model) & (cases["split"] == "test")].sort_values("case")


def _in_turns(cases: pd.DataFrame) -> pd.DataFrame:
    """Every patient's first view, then every patient's second, and so on."""
    return cases.iloc[cases.groupby("patient").cumcount().argsort(kind="stable")]


def _pictures(run: Run, key: str) -> dict[str, np.ndarray]:
    names = [*INPUTS, "aspect", "width_mm", "mask"]
    grey, doppler, has_doppler, aspect, width_mm, mask = load_prepared(run, key, names)
    pictures = {"grey": grey.transpose(1, 2, 0), "aspect": aspect, "width_mm": width_mm, "mask": mask}
    return pictures | ({"doppler": doppler.transpose(1, 2, 0)} if has_doppler else {})
