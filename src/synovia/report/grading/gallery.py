"""Pictures of test views, with their reference grade and the chosen model's."""

import pandas as pd

from synovia.grading.metrics import PROBABILITIES
from synovia.report import figures, page
from synovia.report.grading.results import GradingResults
from synovia.report.style import PICTURES, label


def show_errors(results: GradingResults) -> None:
    text = (
        "The test views that {} missed by the most, and then with the most confidence. "
        "Each patient's worst comes before anyone's second."
    )
    _show(results, text, "section 3.6", correct=False)


def show_representative(results: GradingResults, panel: str) -> None:
    _show(results, "Test views that {} graded correctly, from the highest grades.", panel, correct=True)


def _show(results: GradingResults, text: str, panel: str, *, correct: bool) -> None:
    if not results.run.shows_scans("grading"):
        page.scans_withheld(results.run)
        return
    gallery, cases = results.run.pictures("grading", "gallery"), results.cases(results.best).set_index("case")
    wanted = cases[(cases["grade"] == cases["predicted"]) == correct]
    panels = {
        f"{case}, {name}\n{_grades(wanted.loc[case])}": figures.view_panel(arrays, kind)
        for case, arrays in gallery.items()
        for kind, name in PICTURES.items()
        if case in wanted.index and kind in arrays
    }
    if panels:
        page.figure(figures.scans(panels), results.caption(text.format(label(results.best)), panel))
    else:
        cause = "The run's folder lacks them." if len(wanted) else "No test view is one."
        page.left_out(f"pictures of {'correctly' if correct else 'wrongly'} graded views", cause)


def _grades(case: pd.Series) -> str:
    return f"Reference {case['grade']}, model {case['predicted']} ({case[PROBABILITIES].max():.0%})"
