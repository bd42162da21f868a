"""The segmentation half's results: overlap scores, averaged within each patient and then over patients."""

import pandas as pd

from synovia.report import figures, page
from synovia.report.results import Results
from synovia.report.style import label, number
from synovia.stats import Estimate, patient_mean

NETWORK_GRID_SCORES = {"dice": "Dice†", "iou": "IoU†", "surface_dice": "Surface Dice†"}
RANKS = {1: ["Only case"], 2: ["Worst", "Best"], 3: ["Worst", "Median", "Best"]}


class SegmentationResults(Results):
    half = "segmentation"
    score = "mean Dice"
    paper_model = "swindaf3d"
    other_scores = quoted_scores = NETWORK_GRID_SCORES

    def estimate(self, cases: pd.DataFrame) -> Estimate:
        return patient_mean(cases["scan_dice"], cases["patient"]).within(0, 1)

    def validation_estimate(self, cases: pd.DataFrame) -> Estimate:
        return patient_mean(cases["dice"], cases["patient"]).within(0, 1)

    def difference(self, cases: pd.DataFrame, others: pd.DataFrame, confidence: float) -> Estimate:
        return patient_mean(cases["scan_dice"] - others["scan_dice"], cases["patient"], confidence).within(
            -1, 1
        )

    def scores(self, cases: pd.DataFrame) -> dict[str, float]:
        return {column: patient_mean(cases[column], cases["patient"]).value for column in self.other_scores}

    def reservation(self, estimate: Estimate) -> str:
        return "" if estimate.has_interval else "One patient is too few for an interval."

    def spread(self) -> str:
        dice, name = self.cases(self.best)["scan_dice"], label(self.best)
        if len(dice) == 1:
            return f"On {self.cohort.source} there is one test volume, so the spread is unknown."
        return (
            f"On {self.cohort.source}, the Dice of {name} runs from {number(dice.min())} to "
            f"{number(dice.max())} over {len(dice):,} test volumes."
        )

    def show_cases(self) -> None:
        cases = {model: self.cases(model) for model in self.models}
        estimates = {model: self.estimate(rows) for model, rows in cases.items()}
        page.figure(
            figures.scores_by_model(
                estimates, pd.concat(cases.values()), "scan_dice", "Dice on the scan's grid"
            ),
            "Each dot is a test volume. The diamond is the mean over patients, and its line the 95% "
            f"interval. {self.cohort.credit}",
        )

    def show_outlines(self) -> None:
        if not self.run.shows_scans(self.half):
            page.scans_withheld()
            return
        outlines = self.run.outlines(self.best)
        dice = self.cases(self.best).set_index("case")["scan_dice"]
        panels = {
            f"{rank}: {case}, Dice {number(dice[case])}": outlines[case]
            for rank, case in zip(RANKS[len(outlines)], outlines, strict=True)
        }
        page.figure(
            figures.scans(panels, self.best),
            f"The outline by {label(self.best)} (solid) and the reference (dashed yellow) in test volumes "
            "picked by their Dice. Each picture is the frame with the largest reference outline; Dice is "
            f"for the whole volume. {self.cohort.credit}",
        )
