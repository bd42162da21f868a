"""The chosen model's errors on the test set: how far, at which grades, and why."""

import numpy as np
import pandas as pd

from synovia.grading.intervals import view_mean
from synovia.grading.metrics import GRADES, confusion
from synovia.report import figures, page
from synovia.report.grading import charts, tables
from synovia.report.grading.results import GradingResults
from synovia.report.quoted import read_quoted
from synovia.report.style import colour, counted, label, listed
from synovia.report.wording import direction, gap_text

OUTCOMES = ["Correct", "One grade off", "Further off"]


class Errors:
    def __init__(self, results: GradingResults) -> None:
        self.results, self.cohort = results, results.cohort
        self.cases = _with_errors(results.cases(results.best))
        self.subject = f"{label(results.best)} on the test set ({self.cohort.size(self.cases)})"

    def lean(self) -> str:
        """Whether the errors run one way."""
        if not self.cases["error"].any():
            return ""
        bias = view_mean(self.cases, self.cases["error"])
        verdict = {1: "It tends to grade too high", -1: "It tends to grade too low", 0: "No lean is shown"}
        return f"{verdict[direction(bias)]}: its grade minus the reference averages {gap_text(bias)}."

    def show_matrix(self) -> None:
        counts = confusion(self.cases["grade"], self.cases["predicted"])
        views = counts.sum(axis=1)
        percentages = np.rint(100 * counts / np.maximum(views, 1)[:, None]).astype(int)
        figure = figures.confusion_matrices(
            {"Per cent of each reference grade": percentages}, colour(self.results.best)
        )
        figure.axes[0].set_yticks(GRADES, [f"{grade} (n = {views[grade]:,})" for grade in GRADES])
        page.figure(figure, self.results.caption(f"The grades from {self.subject}.", "Figure 4a"))

    def show_distances(self) -> None:
        steps = {
            f"{step:+}".replace("-", "−") if step else "0": self.cases["error"] == step
            for step in range(-3, 4)
        }
        bars = {name: view_mean(self.cases, member) for name, member in steps.items()}
        figure = charts.shares(
            bars, [member.sum() for member in steps.values()], "Model's grade minus the reference"
        )
        page.figure(
            figure, self.results.caption(f"The errors of {self.subject}, with 95% intervals.", "Figure 4b")
        )

    def show_outcomes(self) -> None:
        sets = self.results.held_out(self.results.best)
        rows = [_outcome_row(name, _with_errors(cases)) for name, cases in sets.items()]
        paper = read_quoted("grading_errors").set_index("name").loc[OUTCOMES, "images"]
        rows.insert(1, [page.QUOTED, *(f"{count / paper.sum():.3f} ({count} images)" for count in paper)])
        text = "Shares of views, with 95% intervals. The quoted row is the paper's test set."
        page.table(tables.table(rows, "Set", *OUTCOMES), self.results.caption(text, "section 3.6"))

    def show_grades(self) -> None:
        rows = [_outcome_row(f"Grade {grade}", cases) for grade, cases in self.cases.groupby("grade")]
        right = (self.cases["error"] == 0).groupby(self.cases["grade"]).mean()
        if right.nunique() > 1:
            hardest = listed(f"grade {grade}" for grade in right.index[right == right.min()])
            page.say(
                f"On this test set, the model is right least often at {hardest}: in {right.min():.0%} "
                f"of views, against {right.max():.0%} at best. Mind the intervals before ranking the grades."
            )
        text = f"{self.subject}: shares of each reference grade's views, with 95% intervals."
        page.table(tables.table(rows, "Reference", *OUTCOMES), self.results.caption(text, "Figure 4c"))

    def show_causes(self) -> None:
        wrong = self.cases[self.cases["error"] != 0]
        if wrong.empty:
            page.say("The test set has no errors to explain.")
        elif "error_cause" not in wrong or wrong["error_cause"].isna().all():
            command = (
                "'synovia evaluate' with a new --out" if self.results.run.trained_on else "the run's command"
            )
            page.left_out(
                "causes for its test errors",
                "Review the wrongly graded views, name each one's cause in an error_cause column of "
                f"the sheet, and repeat {command}. Nothing is trained again.",
            )
        else:
            self._show_counted_causes(wrong)
        paper = read_quoted("grading_errors").query("kind == 'cause'")
        rows = paper[["name", "images"]].set_axis(["Cause", "Errors"], axis=1)
        page.table(tables.quoted_table(rows), "The causes that the paper names, in its section 3.6.")

    def _show_counted_causes(self, wrong: pd.DataFrame) -> None:
        causes = self.cohort.levels("error_cause", wrong)
        rows = [
            [cause, f"{(causes == cause).sum():,}", tables.cell(view_mean(wrong, causes == cause))]
            for cause in causes.cat.categories
        ]
        unused = (self.cases["error_cause"].notna() & (self.cases["error"] == 0)).sum()
        text = (
            f"The test errors ({self.cohort.size(wrong)}) by the cause that the sheet names, with 95% "
            "intervals. Rare causes, and any that only one patient has, are under “All others”."
        )
        if unused:
            text += f" Left out: a cause for {counted(unused, 'view')} that the model graded correctly."
        page.table(tables.table(rows, "Cause", "Errors", "Share"), self.results.caption(text, "Figure 4f"))


def _with_errors(cases: pd.DataFrame) -> pd.DataFrame:
    return cases.assign(error=cases["predicted"] - cases["grade"])


def _outcome_row(name: str, cases: pd.DataFrame) -> list[str]:
    outcome = cases["error"].abs().clip(upper=len(OUTCOMES) - 1)
    shares = [view_mean(cases, outcome == distance) for distance in range(len(OUTCOMES))]
    return [tables.stacked(name, tables.size(cases)), *map(tables.cell, shares)]
