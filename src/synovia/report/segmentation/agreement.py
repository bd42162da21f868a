"""How well the volume inside a predicted outline agrees with the reference's, on the test set."""

import pandas as pd

from synovia.report import page
from synovia.report.segmentation import charts
from synovia.report.segmentation.results import SPACING_REMEDY, SegmentationResults
from synovia.report.style import counted, label, with_interval
from synovia.report.wording import direction
from synovia.segmentation.statistics import volume_agreement

VOLUMES = ["reference_mm3", "predicted_mm3"]


class VolumeAgreement:
    """Every model's agreement, over the test volumes whose spacing is known. There must be one."""

    def __init__(self, results: SegmentationResults) -> None:
        self.results = results
        measured = {model: results.cases(model).dropna(subset=VOLUMES) for model in results.models}
        self.cases = measured[results.best]
        self.by_model = {
            model: volume_agreement(cases["reference_mm3"], cases["predicted_mm3"], cases["patient"])
            for model, cases in measured.items()
        }
        self.chosen = self.by_model[results.best]

    def finding(self) -> list[str]:
        bias, total = self.chosen.bias, len(self.results.cases(self.results.best))
        sentences = [
            f"On {self.results.cohort.source}, the volume by {label(self.results.best)} minus the reference "
            f"averages {_volume(bias.value)} mm³, where the median reference is "
            f"{_volume(self.cases['reference_mm3'].median())} mm³."
        ]
        if not bias.has_interval:
            sentences.append("One patient is too few for an interval or for limits of agreement.")
        else:
            lean = {1: "too large", -1: "too small"}.get(direction(bias))
            sentences += [
                f"Its outlines tend to be {lean}." if lean else "That does not show a lean either way.",
                f"The limits of agreement are {_range(*self.chosen.limits)} mm³, and the ICC is "
                f"{with_interval(self.chosen.icc)}.",
            ]
        if unknown := total - len(self.cases):
            sentences.append(
                f"This leaves out {unknown:,} of {counted(total, 'volume')}, for want of a spacing."
            )
        return sentences

    def table(self) -> pd.DataFrame:
        rows = []
        for model, agreement in self.by_model.items():
            bias, limits = _volume(agreement.bias.value), "undefined"
            if agreement.bias.has_interval:
                bias += f" ({_range(agreement.bias.low, agreement.bias.high)})"
                limits = _range(*agreement.limits)
            rows.append([label(model), bias, limits, with_interval(agreement.icc)])
        headings = ["Network", "Bias, mm³ (95% interval)", "Limits of agreement, mm³", "ICC (95% interval)"]
        return pd.DataFrame(rows, columns=headings)


def show_agreement(results: SegmentationResults) -> None:
    if results.cases(results.best).dropna(subset=VOLUMES).empty:
        page.left_out("volumes in mm³", SPACING_REMEDY)
        return
    agreement, cohort = VolumeAgreement(results), results.cohort
    data = f"Test set: {cohort.size(agreement.cases)}. {cohort.credit}"
    page.say(*agreement.finding())
    page.figure(
        charts.bland_altman(
            agreement.cases, agreement.chosen.bias.value, agreement.chosen.limits, results.best
        ),
        f"Bland-Altman plot for {label(results.best)}, with a dot for each volume. {data}",
    )
    page.table(
        agreement.table(), f"Predicted against reference volume, which the paper does not report. {data}"
    )


def _volume(mm3: float) -> str:
    return f"{mm3:z,.1f}".replace("-", "−")


def _range(low: float, high: float) -> str:
    return f"{_volume(low)} to {_volume(high)}"
