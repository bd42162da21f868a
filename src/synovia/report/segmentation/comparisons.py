"""Paired tests over patients, of the chosen network against each other one."""

from math import comb

import pandas as pd

from synovia.report import page
from synovia.report.segmentation import charts
from synovia.report.segmentation.folds import FoldTests, fold_scores
from synovia.report.segmentation.results import SegmentationResults
from synovia.report.style import counted, label, listed, number, p_value, with_interval
from synovia.report.wording import direction
from synovia.segmentation.statistics import patient_test
from synovia.stats import corrected


class PatientTests:
    """The tests on one set of cases. ``scores`` has a row for each (patient, case) and a column a model."""

    def __init__(self, results: SegmentationResults, scores: pd.DataFrame, comparisons: int) -> None:
        self.best, self.comparisons = results.best, comparisons
        cases = scores.index.to_frame()
        self.size, self.patients = results.cohort.size(cases), cases["patient"].nunique()
        self.tests = {
            other: patient_test(scores[self.best] - scores[other], cases["patient"], comparisons)
            for other in results.models
            if other != self.best
        }
        self.leads = {other: test.difference.within(-1, 1) for other, test in self.tests.items()}

    def verdict(self) -> str:
        """A clause that puts every other model in its place."""
        ours = label(self.best)
        if self.patients < 2:
            return "one patient is too few to compare networks"
        better = [other for other, lead in self.leads.items() if direction(lead) > 0]
        worse = [other for other, lead in self.leads.items() if direction(lead) < 0]
        unclear = [other for other in self.leads if other not in better + worse]
        groups = [
            ("does better than", better, "and"),
            ("does worse than", worse, "and"),
            ("is not shown to differ from", unclear, "or"),
        ]
        clauses = [f"{verb} {listed(map(label, models), link)}" for verb, models, link in groups if models]
        return f"{ours} {'; it '.join(clauses)}"

    def table(self) -> pd.DataFrame:
        rows = [
            [
                label(other),
                with_interval(self.leads[other]),
                number(test.effect_size),
                p_value(test.p),
                p_value(test.corrected_p),
            ]
            for other, test in self.tests.items()
        ]
        lead = f"Lead in Dice ({100 * corrected(self.comparisons):.4g}% interval)"
        return pd.DataFrame(
            rows, columns=[f"{label(self.best)} against", lead, "Effect size", "p", "Corrected p"]
        )

    def correction(self) -> str:
        if self.comparisons == 1:
            return "One comparison needs no correction."
        return f"Intervals and corrected p allow for {counted(self.comparisons, 'comparison')} (Bonferroni)."


class Comparisons:
    """Every test of a run that has two models or more."""

    def __init__(self, results: SegmentationResults) -> None:
        run, self.results = results.run, results
        held_out = pd.concat(results.cases(model) for model in results.models)
        self.test = PatientTests(results, _by_model(held_out, "scan_dice"), len(results.models) - 1)
        # These cases picked the model, so any two candidates could have been the pair that is shown.
        pairs = comb(len(run.candidates(results.half)), 2)
        last_epochs = run.validation(results.half).query("checkpoint == 'last'")
        self.out_of_fold = PatientTests(results, _by_model(last_epochs, "dice"), pairs)
        self.over_folds = FoldTests(fold_scores(results, "best"), results.best)

    def answer(self) -> list[str]:
        source = self.results.cohort.source
        return [
            f"On {source}, in the test set, {self.test.verdict()}.",
            f"That rests on {self.test.size}.",
            self.results.model_labelled(),
            f"In the out-of-fold scores, {self.out_of_fold.verdict()}.",
        ]

    def show_patient_tests(self) -> None:
        credit = self.results.cohort.credit
        page.figure(
            charts.difference_intervals(
                {"Test set": self.test.leads, "Out of fold, last epoch": self.out_of_fold.leads},
                self.results.best,
            ),
            "The mean lead over patients, with its corrected interval. An interval that crosses zero leaves "
            f"the order of the two networks open. The paper has no such figure. {credit}",
        )
        page.table(
            self.test.table(),
            f"Test set, on each scan's own grid: {self.test.size}. {self.test.correction()} {credit}",
        )
        page.table(
            self.out_of_fold.table(),
            f"Out of fold at the last epoch, on the network's grid: {self.out_of_fold.size}. "
            f"{self.out_of_fold.correction()} {credit}",
        )

    def show_fold_tests(self) -> None:
        page.say(self.over_folds.finding(), self.over_folds.floor())
        page.table(
            self.over_folds.table(),
            "Two-sided Wilcoxon tests on the folds' best epochs, as in the paper's section 2.6. Each "
            f"score is corrected for the number of other networks. {self.results.cohort.credit}",
        )


def _by_model(cases: pd.DataFrame, column: str) -> pd.DataFrame:
    return cases.pivot(index=["patient", "case"], columns="model", values=column)
