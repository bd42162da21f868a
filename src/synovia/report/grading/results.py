"""The grading half's results: agreement with the reference grades, with patients resampled for intervals."""

from functools import cached_property

import numpy as np
import pandas as pd

from synovia.grading.intervals import score_differences, score_estimates
from synovia.report import page
from synovia.report.grading import tables
from synovia.report.grading.tables import KAPPA, SCORES, grades_only
from synovia.report.quoted import read_quoted
from synovia.report.results import Results
from synovia.report.style import SPLITS, counted, label
from synovia.stats import FEWEST_TO_RESAMPLE, Estimate

FEW_PATIENTS = 20  # below about this many, a percentile bootstrap covers clearly less than it claims
OUT_OF_FOLD = "Out-of-fold"


class GradingResults(Results):
    half = "grading"
    score = "quadratic κ"
    tracked = "κ"
    paper_model = "swin_t"
    quoted_scores = {key: SCORES[key] for key in (KAPPA, "accuracy", "macro_f1", "auc")}  # noqa: RUF012

    def estimate(self, cases: pd.DataFrame) -> Estimate:
        return score_estimates(grades_only(cases))[KAPPA]

    validation_estimate = estimate

    def difference(self, cases: pd.DataFrame, others: pd.DataFrame, confidence: float) -> Estimate:
        return score_differences(grades_only(cases), grades_only(others), confidence)[KAPPA]

    def reservation(self, estimate: Estimate) -> str:
        if np.isnan(estimate.value):
            return "κ has no value when the reference and the model give one and the same grade throughout."
        if estimate.patients < FEWEST_TO_RESAMPLE:
            return f"An interval for κ takes at least {FEWEST_TO_RESAMPLE} patients."
        if not estimate.has_interval:
            return "The grades, or the errors, vary too little between patients to give κ an interval."
        if estimate.patients < FEW_PATIENTS:
            return f"With only {estimate.patients} patients, intervals for κ tend to be too narrow."
        return ""

    @cached_property
    def last_epochs(self) -> pd.DataFrame:
        """Every model's out-of-fold results from its last epoch, which no score picked."""
        return self.run.validation(self.half).query("checkpoint == 'last'")

    def held_out(self, model: str) -> dict[str, pd.DataFrame]:
        """A model's results on each held-out set, by the set's name."""
        return {SPLITS[split]: self.cases(model, split) for split in self.splits}

    def test_table(self, split: str = "test") -> pd.DataFrame:
        rows = [
            [self._marked(model), *tables.cells(score_estimates(self.cases(model, split)))]
            for model in self.models
        ]
        return tables.score_table(rows, "Model")

    def paper_table(self) -> pd.DataFrame:
        """This run's held-out scores, each followed by the paper's where it gives them."""
        quoted = read_quoted("grading").set_index(["model", "split"])
        rows = []
        for split in self.splits:
            for model in dict.fromkeys([*self.models, self.paper_model]):
                names = [label(model), SPLITS[split]]
                if model in self.models:
                    cases = self.cases(model, split)
                    origin = tables.stacked(f"This run: {self.cohort.source}", tables.size(cases))
                    rows.append([*names, origin, *tables.cells(score_estimates(cases), self.quoted_scores)])
                if (model, split) in quoted.index:
                    cells = tables.quoted_cells(quoted.loc[(model, split)], self.quoted_scores)
                    rows.append([*names, page.QUOTED, *cells])
        return tables.table(rows, "Model", "Set", "Source", *self.quoted_scores.values())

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

    def caption(self, text: str, panel: str = "") -> str:
        """A caption that names its counterpart in the paper, if it has one, and its data."""
        return " ".join(filter(None, [text, panel and f"After the paper's {panel}.", self.cohort.credit]))
