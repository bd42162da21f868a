"""The grading half's results: agreement with the reference grades, with patients resampled for intervals."""

import numpy as np
import pandas as pd

from synovia.grading.metrics import confusion, grade_scores, quadratic_kappa
from synovia.report import figures, page
from synovia.report.results import Results
from synovia.report.style import SPLITS, counted, label
from synovia.stats import FEWEST_TO_RESAMPLE, Estimate, patient_bootstrap

FEW_PATIENTS = 20  # below about this many, a percentile bootstrap covers clearly less than it claims
SHARED_SCORES = {"accuracy": "Accuracy", "macro_f1": "Macro F1", "auc": "AUC"}


class GradingResults(Results):
    half = "grading"
    score = "quadratic κ"
    paper_model = "swin_t"
    other_scores = SHARED_SCORES | {"mae": "Mean error", "within_one": "Within one"}
    quoted_scores = {"kappa_quadratic": "κ"} | SHARED_SCORES

    def estimate(self, cases: pd.DataFrame) -> Estimate:
        truth, predicted = cases["grade"].to_numpy(), cases["predicted"].to_numpy()
        return patient_bootstrap(lambda rows: quadratic_kappa(truth[rows], predicted[rows]), cases["patient"])

    validation_estimate = estimate

    def difference(self, cases: pd.DataFrame, others: pd.DataFrame, confidence: float) -> Estimate:
        truth, ours, theirs = np.array([cases["grade"], cases["predicted"], others["predicted"]])

        def gap(rows: np.ndarray) -> float:
            return quadratic_kappa(truth[rows], ours[rows]) - quadratic_kappa(truth[rows], theirs[rows])

        return patient_bootstrap(gap, cases["patient"], confidence)

    def scores(self, cases: pd.DataFrame) -> dict[str, float]:
        return grade_scores(cases)

    def reservation(self, estimate: Estimate) -> str:
        if np.isnan(estimate.value):
            return "κ has no value when the reference and the model give one and the same grade throughout."
        if estimate.patients < FEWEST_TO_RESAMPLE:
            return f"An interval for κ takes at least {FEWEST_TO_RESAMPLE} patients."
        if not estimate.has_interval:
            return "The grades vary too little between patients to give κ an interval."
        if estimate.patients < FEW_PATIENTS:
            return f"With only {estimate.patients} patients, intervals for κ tend to be too narrow."
        return ""

    def errors(self) -> str:
        cases = self.cases(self.best)
        error = cases["predicted"] - cases["grade"]
        opening = f"On {self.cohort.source}, {label(self.best)} gives the reference grade in"
        if not error.any():
            return f"{opening} every test view."
        return (
            f"{opening} {(error == 0).sum():,} of {counted(len(cases), 'test view')}. It is one grade off in "
            f"{(error.abs() == 1).sum():,} and further off in {(error.abs() > 1).sum():,}. Its grade "
            f"is too high in {(error > 0).sum():,} and too low in {(error < 0).sum():,}."
        )

    def show_confusion(self) -> None:
        held_out = {SPLITS[split]: self.cases(self.best, split) for split in self.splits}
        counts = {
            f"{name}: {counted(len(cases), 'view')}": confusion(cases["grade"], cases["predicted"])
            for name, cases in held_out.items()
        }
        page.figure(
            figures.confusion_matrices(counts, self.best),
            f"Views by their reference grade and the grade from {label(self.best)}. The diagonal is "
            f"agreement; shading is a cell's share of its row. {self.cohort.credit}",
        )
