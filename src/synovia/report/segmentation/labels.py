"""Where the reference masks come from: drawn in every frame, or in some and filled in by a model."""

import pandas as pd

from synovia.report import page
from synovia.report.cohort import Cohort
from synovia.report.segmentation.label_figures import sparse_and_dense, three_planes
from synovia.report.segmentation.results import filled_in
from synovia.report.style import SPLITS, counted, label, number, span, with_interval
from synovia.report.wording import direction
from synovia.runs import Run
from synovia.stats import Estimate, patient_mean

METHODS = {
    "interpolation": "Plain interpolation",
    "network": "UNet++ alone",
    "densified": "UNet++, corrected (used here)",
}
CHECKS = {
    "all": ("Whole volume", "against complete masks, drawn frames included"),
    "between": ("Between outlines", "against complete masks, in the filled frames between two drawn ones"),
    "hidden": ("Hidden frames", "each inner drawn frame hidden and filled in again"),
}
WIDER_GAP = "Hiding a frame doubles the gap, which hurts interpolation most, so it overstates any gain."


class Labels:
    """The sentences, tables and figures of the chapter on reference outlines."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.cohort = Cohort(run, "segmentation")
        filled = filled_in(self.cohort.cases)
        scores = run.table("segmentation", "densifying")
        self.filled = filled if scores is None else filled.merge(scores, on="case")
        self.is_densified = scores is not None and len(self.filled) > 0

    def origin(self) -> list[str]:
        """The chapter's answer, and a sentence to back it."""
        cohort = self.cohort
        if not self.is_densified:
            maker = "the program that made the scans" if cohort.is_phantom else "the sheet's masks, as given"
            return [
                f"They come from {maker}.",
                f"In {cohort.source} ({cohort.size(cohort.cases)}), every mask was taken as complete, so no "
                "frame was filled in here.",
            ]
        drawn, frames = self.filled["drawn"].sum(), self.filled["frames"].sum()
        hand = " (by the program that made the scans)" if cohort.is_phantom else ""
        return [
            f"In {len(self.filled):,} of {counted(len(cohort.cases), 'volume')} of {cohort.source}, "
            f"{drawn:,} of {frames:,} frames ({drawn / frames:.0%}) were drawn{hand}. The others are "
            "model-labelled.",
            self.verdict(),
        ]

    def verdict(self) -> str:
        """Whether the densifier beats interpolation, by the most telling check that this run allows."""
        for held_out, check in ((True, "all"), (True, "hidden"), (False, "all")):
            if len(cases := self._checked(check, held_out=held_out)):
                break
        else:
            return "This run has nothing to check the filled frames against."
        ours, plain = (
            number(_mean(cases, f"{name}_{check}").value) for name in ("densified", "interpolation")
        )
        gap = _gain(cases, check)
        if not gap.has_interval:
            conclusion = "One patient is too few to call either better."
        else:
            conclusion = {
                1: "The filled masks are better",
                -1: "Plain interpolation would have been better",
                0: "That does not show that either is better",
            }[direction(gap)]
            conclusion += f" (difference {number(gap.value)}, paired 95% interval {span(gap)})."
        against = "complete masks" if check == "all" else "drawn frames that were hidden"
        whose = "held out from the network" if held_out else "that also taught the network"
        if check == "hidden":
            conclusion += f" {WIDER_GAP}"
        return (
            f"Against {against}, in {self.cohort.size(cases)} {whose}, the filled masks have a Dice of "
            f"{ours} and plain interpolation {plain}. {conclusion}"
        )

    def show_volumes(self) -> None:
        if not self.run.shows_scans("segmentation"):
            page.scans_withheld(self.run)
            return
        examples = self.run.examples("segmentation")
        whole = {case: arrays for case, arrays in examples.items() if "across_image" in arrays}
        page.figure(
            three_planes(whole),
            "After the paper's Figure 1: development volumes as the networks see them, cut in three planes "
            "where the reference (dashed yellow) is largest. The sweep runs left to right in the middle "
            f"column, and downwards in the last. {self.cohort.credit}",
        )

    def show_sparse_and_dense(self) -> None:
        if not self.is_densified:
            page.left_out(
                "sparse outlines to fill in",
                "To save drawing, outline about one frame in eight and set densify: true; for phantoms, set "
                "phantoms.volumes.outlined_every.",
            )
        elif not self.run.shows_scans("segmentation"):
            page.scans_withheld(self.run)
        else:
            page.figure(
                sparse_and_dense(self.run.pictures("segmentation", "densifying")),
                "After the paper's Figure 2: drawn outlines in yellow, model-labelled ones in blue. "
                "Left, a cut across the frames before and after filling; right, frames around the largest "
                f"outline that the model made. {self.cohort.credit}",
            )

    def show_checks(self) -> None:
        """The densifier against interpolation, and the 3D networks on drawn frames alone."""
        if not self.is_densified:
            return
        self._show_methods(held_out=True)
        self._show_methods(held_out=False)
        if "densified_all" not in self.filled:
            page.left_out(
                "check against complete masks",
                "Outline every frame of a few scans, and name those files in a column complete_mask.",
            )
        self._show_drawn_scores()

    def crop(self) -> str:
        crop, cases = self.run.study.segmentation_settings.crop, self.cohort.cases
        if not crop:
            return "This run has no crop, so nothing was cut off: the networks see each scan whole."
        kept = "The crop keeps the central {:.0%} of the frames, {:.0%} of the depth and {:.0%} of the width."
        cut = cases[cases["cropped_share"] > 0]
        if cut.empty:
            return f"{kept.format(*crop)} It cuts nothing off any reference outline."
        worst = cut.loc[cut["cropped_share"].idxmax()]
        return (
            f"{kept.format(*crop)} It cuts into {len(cut):,} of {counted(len(cases), 'mask')}, taking a "
            f"median of {100 * cut['cropped_share'].median():.3g}% of those and "
            f"{100 * worst['cropped_share']:.3g}% of the worst ({worst['case']}). Scores on the scan's own "
            "grid count that part as missed."
        )

    def _checked(self, check: str, *, held_out: bool) -> pd.DataFrame:
        scored = self.filled.reindex(columns=[f"densified_{check}"]).notna().all(axis=1)
        return self.filled[scored & ((self.filled["split"] != "development") == held_out)]

    def _show_methods(self, *, held_out: bool) -> None:
        table, notes = pd.DataFrame({"Method": [*METHODS.values(), "Gain on interpolation"]}), []
        for check, (heading, meaning) in CHECKS.items():
            if len(cases := self._checked(check, held_out=held_out)):
                means = [_mean(cases, f"{method}_{check}") for method in METHODS]
                table[heading] = [with_interval(estimate) for estimate in (*means, _gain(cases, check))]
                notes.append(f"{heading}: {meaning} ({self.cohort.size(cases)}).")
                notes += [WIDER_GAP] * (check == "hidden")
        if notes:
            whose = "Patients held out from the UNet++" if held_out else "Development patients, so optimistic"
            page.table(
                table,
                f"{whose}: mean Dice over patients, with 95% intervals. {' '.join(notes)} The paper has no "
                f"such table. {self.cohort.credit}",
            )

    def _show_drawn_scores(self) -> None:
        scores = self.run.test("segmentation")
        scores = scores[scores.reindex(columns=["outlined_dice"])["outlined_dice"].notna()]
        if scores.empty:
            page.say("No test mask was filled in, so the networks' test scores rest on complete masks alone.")
            return
        page.say(
            "A network could score well by sharing the habits of the model that filled in the references. "
            "The drawn frames are free of that, so each network is also scored on them alone."
        )
        models = self.run.compared("segmentation")
        for split, name in SPLITS.items():
            if len(cases := scores[scores["split"] == split]):
                rows = [_drawn_row(model, cases[cases["model"] == model]) for model in models]
                columns = ["Network", "All frames", "Drawn frames alone", "Difference"]
                size = self.cohort.size(cases.drop_duplicates("case"))
                page.table(
                    pd.DataFrame(rows, columns=columns),
                    f"{name} set, where masks were filled in: {size}. Mean Dice over patients on each scan's "
                    "own grid, with 95% intervals. The paper's Table 2 scores on all frames. "
                    f"{self.cohort.credit}",
                )


def _mean(cases: pd.DataFrame, column: str) -> Estimate:
    return patient_mean(cases[column], cases["patient"]).within(0, 1)


def _difference(cases: pd.DataFrame, column: str, other: str) -> Estimate:
    return patient_mean(cases[column] - cases[other], cases["patient"]).within(-1, 1)


def _gain(cases: pd.DataFrame, check: str) -> Estimate:
    return _difference(cases, f"densified_{check}", f"interpolation_{check}")


def _drawn_row(model: str, cases: pd.DataFrame) -> list[str]:
    means = [_mean(cases, "scan_dice"), _mean(cases, "outlined_dice")]
    return [label(model), *map(with_interval, [*means, _difference(cases, "outlined_dice", "scan_dice")])]
