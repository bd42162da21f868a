"""The segmentation half's results: overlap scores, averaged within each patient and then over patients."""

import pandas as pd

from synovia.report import figures, page
from synovia.report.results import Results
from synovia.report.segmentation import charts
from synovia.report.style import counted, label, number, with_interval
from synovia.stats import Estimate, patient_mean

SCORES = {"dice": "Dice", "iou": "IoU", "surface_dice": "Surface Dice"}  # the paper's, on the network's grid
DISTANCES = ["surface_dice_mm", "hd95_mm"]
RANKS = {1: ["Only case"], 2: ["Hardest", "Easiest"], 3: ["Hardest", "Median", "Easiest"]}
SPACING_REMEDY = "If the scans' files do not give their spacing, set spacing_mm in the study."


class SegmentationResults(Results):
    half = "segmentation"
    score = "mean Dice"
    tracked = "Dice"
    paper_model = "swindaf3d"

    def estimate(self, cases: pd.DataFrame) -> Estimate:
        return patient_mean(cases["scan_dice"], cases["patient"]).within(0, 1)

    def validation_estimate(self, cases: pd.DataFrame) -> Estimate:
        return patient_mean(cases["dice"], cases["patient"]).within(0, 1)

    def difference(self, cases: pd.DataFrame, others: pd.DataFrame, confidence: float) -> Estimate:
        return patient_mean(cases["scan_dice"] - others["scan_dice"], cases["patient"], confidence).within(
            -1, 1
        )

    def grid_scores(self, cases: pd.DataFrame) -> list[str]:
        """The paper's three scores, as means over patients."""
        return [number(patient_mean(cases[column], cases["patient"]).value) for column in SCORES]

    def finding(self, split: str = "test") -> str:
        return " ".join(filter(None, [super().finding(split), self.model_labelled(split)]))

    def model_labelled(self, split: str = "test") -> str:
        """Says so if a split's references were partly filled in by a model."""
        cases = self.cases(self.best, split)
        if not (filled := len(filled_in(cases))):
            return ""
        return (
            f"The reference is model-labelled between its drawn frames in {filled:,} of "
            f"{counted(len(cases), 'volume')}."
        )

    def reservation(self, estimate: Estimate) -> str:
        return "" if estimate.has_interval else "One patient is too few for an interval."

    def test_table(self, split: str = "test") -> pd.DataFrame:
        """Scores on the scan's own grid, then the paper's three."""
        rows = [
            [self._marked(model), with_interval(self.estimate(cases)), *self.grid_scores(cases)]
            for model in self.models
            for cases in [self.cases(model, split)]
        ]
        headings = ["Model", "Mean Dice (95% interval)", *(f"{name}†" for name in SCORES.values())]
        table = pd.DataFrame(rows, columns=headings)
        if self._with_spacing(split):
            tolerance = self.run.study.segmentation_settings.tolerance_mm
            names = [f"Surface Dice at {tolerance:g} mm", "HD95, mm"]
            for place, (column, name) in enumerate(zip(DISTANCES, names, strict=True), start=2):
                cells = [_mean_of_known(self.cases(model, split), column) for model in self.models]
                table.insert(place, name, cells)
        return table

    def missing_distances(self, split: str = "test") -> list[str]:
        """A sentence for each reason that volumes are absent from a mean distance."""
        total, measured = len(self.cases(self.best, split)), self._with_spacing(split)
        sentences = []
        if measured < total:
            sentences.append(
                f"The spacing is unknown for {total - measured:,} of {counted(total, 'volume')}, so the "
                f"scores in millimetres rest on the other {measured:,}. {SPACING_REMEDY}"
            )
        for model in self.models:
            if empty := measured - self.cases(model, split)["hd95_mm"].count():
                sentences.append(
                    f"{label(model)} has no HD95 for {counted(empty, 'volume')}, where either it or the "
                    "reference outlines nothing. These are complete misses, which its mean HD95 leaves out; "
                    "the other scores count them as 0."
                )
        return sentences

    def show_test_scores(self, split: str) -> None:
        page.table(
            self.test_table(split),
            f"{self.test_caption(split)} † On the network's grid, as in the last row of the paper's "
            "Table 2; the other scores are on each scan's own grid.",
        )
        if not self._with_spacing(split):
            page.left_out("scores in millimetres", SPACING_REMEDY)
        elif sentences := self.missing_distances(split):
            page.say(*sentences)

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
            "Dice by network, with a dot for each test volume. The diamond is the mean over patients, and "
            f"its line the 95% interval. {self.cohort.credit}",
        )

    def show_all_outlines(self) -> None:
        if not self.run.shows_scans(self.half):
            page.scans_withheld(self.run)
            return
        page.figure(
            charts.outline_grid({model: self.outlines(model) for model in self.models}),
            self.outline_caption("After the paper's Figure 11: each network's outline"),
        )

    def show_curves(self) -> None:
        page.figure(
            charts.dice_curves(self.history, self.models),
            "After the paper's Figure 9: Dice on the network's grid, with a pair of lines for each fold. "
            f"Training Dice is measured on augmented volumes, so it can be the lower. {self.cohort.credit}",
        )

    def _with_spacing(self, split: str) -> int:
        """How many volumes have distances in millimetres."""
        return int(self.cases(self.best, split).reindex(columns=DISTANCES)["surface_dice_mm"].count())

    def outlines(self, model: str) -> dict[str, figures.Arrays]:
        outlines = self.run.outlines(model)
        dice = self.cases(model).set_index("case")["scan_dice"]
        return {
            f"{rank}: {case}, Dice {number(dice[case])}": outlines[case]
            for rank, case in zip(RANKS[len(outlines)], outlines, strict=True)
        }

    def outline_caption(self, subject: str) -> str:
        first, *others = self.run.study.models(self.half)
        rule = "the networks' mean Dice" if others else f"the Dice of {label(first)}"
        return (
            f"{subject} (solid blue) and the reference (dashed yellow), in test volumes ranked by {rule}. "
            "Each picture is the frame with the largest reference outline; Dice is for the whole volume. "
            f"{self.cohort.credit}"
        )


def filled_in(cases: pd.DataFrame) -> pd.DataFrame:
    """The cases whose masks were drawn in some frames only."""
    return cases[cases.reindex(columns=["labelled_frames"])["labelled_frames"].notna()]


def _mean_of_known(cases: pd.DataFrame, column: str) -> str:
    """The mean over patients, and how many volumes it rests on if some lack the score."""
    known = cases.dropna(subset=column)
    mean = number(patient_mean(known[column], known["patient"]).value)
    return mean if len(known) == len(cases) else f"{mean} ({len(known):,} of {len(cases):,})"
