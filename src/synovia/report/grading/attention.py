"""Where the graders looked, and whether that is inside the reference masks."""

import pandas as pd

from synovia.pictures import spotlight
from synovia.report import figures, page
from synovia.report.cohort import Cohort
from synovia.report.style import PICTURES, label, with_interval
from synovia.report.wording import direction
from synovia.runs import Run
from synovia.stats import Estimate, patient_mean


class Attention:
    def __init__(self, run: Run) -> None:
        self.run, self.cohort = run, Cohort(run, "grading")
        self.best = run.best_model("grading")
        shares = run.table("grading", "attention")
        if shares is None or shares.empty:
            shares = pd.DataFrame(columns=["model", "case", "inside", "area"])
        self.shares = shares.dropna().merge(self.cohort.cases[["case", "patient"]])

    def finding(self) -> str:
        views = self.shares[self.shares["model"] == self.best]
        if views.empty:
            return "This run cannot say whether the model looks at the right place."
        inside, area, excess = _estimates(views)
        verdict = {
            1: "looks inside the reference mask more than its size alone would give",
            -1: "looks inside the reference mask less than its size alone would give",
            0: "is not shown to favour the inside of the reference mask",
        }[direction(excess)]
        value, low, high = (
            f"{100 * share:z.1f}".replace("-", "−") for share in (excess.value, excess.low, excess.high)
        )
        interval = f" (95% interval {low} to {high})" if excess.has_interval else ""
        return (
            f"On {self.cohort.source}, {label(self.best)} {verdict}: the mask holds {inside.value:.1%} of "
            f"its map and {area.value:.1%} of the picture, a difference of {value} percentage "
            f"points{interval}, over {self.cohort.size(views)}."
        )

    def show_shares(self) -> None:
        if self.shares.empty:
            page.left_out(
                "measure of attention", "It takes a mask column, with an outline for some test views."
            )
            return
        rows = [
            [
                label(model),
                f"{len(views)} ({views['patient'].nunique()})",
                *map(with_interval, _estimates(views)),
            ]
            for model, views in self.shares.groupby("model", sort=False)
        ]
        page.table(
            pd.DataFrame(
                rows,
                columns=[
                    "Model",
                    "Views (patients)",
                    "Share of the map",
                    "Share of the picture",
                    "Difference",
                ],
            ),
            "What lies inside the mask, in test views whose mask is not empty: means over patients, with 95% "
            "t-intervals. A large test set is sampled, one view of each patient first. A view whose map is "
            f"empty is left out. {self.cohort.credit}",
        )

    def show_maps(self) -> None:
        views = self.run.pictures("grading", "attention")
        if not views:
            page.left_out("attention maps", "The run's folder lacks them.")
            return
        if not self.run.shows_scans("grading"):
            page.scans_withheld(self.run)
            return
        grades = self.cohort.cases.set_index("case")["grade"]
        predicted = self.run.test("grading").set_index(["model", "case"])["predicted"]
        for case, view in views.items():
            panels, models = {}, [model for model in self.run.candidates("grading") if model in view]
            for index, (key, name) in enumerate(PICTURES.items()):
                for model in models if key in view else []:
                    panel = figures.view_panel(view, key)
                    panel["image"] = spotlight(view[key], view[model][index] / 255)
                    outline = {"reference": view["mask"]} if key == "grey" and view["mask"].any() else {}
                    panels[f"{label(model)}: grade {predicted[model, case]}\n{name}"] = panel | outline
            page.figure(
                figures.scans(panels),
                f"{case}, reference grade {grades[case]}. Green marks the evidence for each model's "
                "own grade; a dashed line is the reference mask. After the paper's Figure 4d and e. "
                f"{self.cohort.credit}",
            )


def _estimates(views: pd.DataFrame) -> tuple[Estimate, Estimate, Estimate]:
    inside, area, patients = views["inside"], views["area"], views["patient"]
    return (
        patient_mean(inside, patients).within(0, 1),
        patient_mean(area, patients).within(0, 1),
        patient_mean(inside - area, patients).within(-1, 1),
    )
