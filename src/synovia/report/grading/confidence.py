"""Whether the chosen model's probabilities, ranges and flags hold on held-out views."""

import numpy as np
import pandas as pd

from synovia.grading.calibration import CALIBRATED, FALSE_ALARMS, fewest_patients
from synovia.grading.intervals import score_differences, view_mean
from synovia.grading.metrics import GRADES, PROBABILITIES
from synovia.report import page
from synovia.report.grading import charts, tables
from synovia.report.grading.results import GradingResults
from synovia.report.style import label
from synovia.report.wording import direction, gap_text
from synovia.stats import Estimate

FLAGS = {"unfamiliar": "Unlike the training pictures", "folds_disagree": "The folds disagree"}
PROBABILITY_KINDS = {"As trained": PROBABILITIES, "Calibrated": CALIBRATED}


class Doubt:
    """The chapter's parts."""

    def __init__(self, results: GradingResults) -> None:
        self.results, self.name = results, label(results.best)
        self.sets = {name: _with_ranges(cases) for name, cases in results.held_out(results.best).items()}

    def show_answer(self) -> None:
        cases, cohort = self.sets["Test"], self.results.cohort
        promised, covered = cases["range_coverage"].iloc[0], view_mean(cases, cases["covered"])
        interval = f" (95% interval {covered.low:.0%} to {covered.high:.0%})" if covered.has_interval else ""
        page.answer(
            f"On {cohort.source}, the {promised:.0%} ranges of {self.name} hold the reference grade in "
            f"{covered.value:.0%} of test views{interval}, and span {cases['width'].mean():.1f} of the "
            f"{len(GRADES)} grades on average.",
            _verdict(cases, covered, promised),
            cohort.caveat(),
        )

    def show_reliability(self) -> None:
        cases = self.sets["Test"]
        kinds = {
            kind: cases.assign(**dict(zip(PROBABILITIES, cases[columns].to_numpy().T, strict=True)))
            for kind, columns in PROBABILITY_KINDS.items()
        }
        text = f"{self.name} on the test set, with views grouped by its confidence. {charts.KEY}"
        page.figure(charts.calibration(kinds), self.results.caption(text, "Figure 1f"))
        rows = [
            [tables.stacked(name, tables.size(views)), kind, *map(tables.cell, _scores(views, columns))]
            for name, views in self.sets.items()
            for kind, columns in PROBABILITY_KINDS.items()
        ]
        text = (
            "Confidence minus accuracy should be near 0. The Brier score is the probabilities' squared "
            "error: 0 is perfect, and 0.75 is an even guess. With 95% intervals. Not in the paper."
        )
        headings = "Set", "Probabilities", "Confidence − accuracy", "Brier score"
        page.table(tables.table(rows, *headings), self.results.caption(text))

    def show_ranges(self) -> None:
        test = self.sets["Test"]
        groups = self.sets | {f"Test, reference {grade}": cases for grade, cases in test.groupby("grade")}
        rows = [
            [
                tables.stacked(name, tables.size(cases)),
                _share(cases, cases["covered"]),
                tables.cell(view_mean(cases, cases["width"]), "{:.1f}".format),
                _share(cases, cases["width"] <= 2),
            ]
            for name, cases in groups.items()
        ]
        text = f"The ranges of {self.name}, with 95% intervals over patients. Not in the paper."
        headings = "Views", "Holds the reference", "Mean width, in grades", "One or two grades wide"
        page.table(tables.table(rows, *headings), self.results.caption(text))

    def show_flags(self) -> None:
        page.say(*map(self._flag_finding, FLAGS))
        rows = [
            [
                name,
                tables.stacked(group, tables.size(views)),
                _share(views, views["predicted"] == views["grade"]),
                _share(views, views["covered"]),
            ]
            for name, cases in self.sets.items()
            for group, views in _by_flag(cases).items()
        ]
        text = f"{self.name} by flag, with 95% intervals. A view can have both flags. Not in the paper."
        headings = "Set", "Flag", "Graded correctly", "Range holds the reference"
        page.table(tables.table(rows, *headings), self.results.caption(text))

    def _flag_finding(self, flag: str) -> str:
        cases, name = self.sets["Test"], f"“{FLAGS[flag]}”"
        if cases[flag].isna().all():
            needs = (
                f"{fewest_patients(1 - FALSE_ALARMS)} development patients"
                if flag == "unfamiliar"
                else "2 folds"
            )
            return f"The flag {name} is off, since it takes at least {needs}."
        flagged, others = (tables.grades_only(cases[cases[flag] == value]) for value in (1, 0))
        count = f"{name} marks {len(flagged):,} of {len(cases):,} test views"
        if not (tables.can_judge(flagged) and tables.can_judge(others)):
            return f"{count}." if flagged.empty or others.empty else f"{count}, too few patients to compare."
        gap = score_differences(flagged, others)["accuracy"]
        verdict = {-1: "less often right than", 1: "more often right than", 0: "not shown to differ from"}
        return (
            f"{count}, which are {verdict[direction(gap)]} the rest "
            f"(the difference in accuracy is {gap_text(gap)})."
        )


def _with_ranges(cases: pd.DataFrame) -> pd.DataFrame:
    return cases.assign(
        covered=cases["grade"].between(cases["grade_low"], cases["grade_high"]),
        width=cases["grade_high"] - cases["grade_low"] + 1,
    )


def _verdict(cases: pd.DataFrame, covered: Estimate, promised: float) -> str:
    if (cases["width"] == len(GRADES)).all():
        return (
            "Every range is the whole scale, so it says nothing. A narrower one takes a model that rules "
            f"grades out, and at least {fewest_patients(promised)} validation patients."
        )
    if not covered.has_interval:
        return "The test set is too small or too uniform to give that share an interval."
    if covered.high < promised:
        return "That falls short of the promise: do not rely on the ranges for views like these."
    return "That is more than promised." if covered.low > promised else "The interval includes the promise."


def _scores(cases: pd.DataFrame, columns: list[str]) -> list[Estimate]:
    probabilities = cases[columns].to_numpy()
    sure = probabilities[range(len(cases)), cases["predicted"]]
    brier = np.square(probabilities - np.eye(len(GRADES))[cases["grade"]]).sum(axis=1)
    return [view_mean(cases, sure - (cases["predicted"] == cases["grade"])), view_mean(cases, brier)]


def _share(cases: pd.DataFrame, members: pd.Series) -> str:
    return tables.cell(view_mean(cases, members), "{:.0%}".format)


def _by_flag(cases: pd.DataFrame) -> dict[str, pd.DataFrame]:
    flagged = cases[list(FLAGS)] == 1
    groups = {"None": cases[~flagged.any(axis=1)]} | {FLAGS[flag]: cases[flagged[flag]] for flag in FLAGS}
    return {name: views for name, views in groups.items() if len(views)}
