"""What the two results chapters share: the headline, the comparison of models, and validation scores."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
import pandas as pd

from synovia.report import page
from synovia.report.cohort import Cohort
from synovia.report.style import SPLITS, counted, label, number, span, with_interval
from synovia.report.wording import direction
from synovia.runs import Run
from synovia.settings import Half
from synovia.stats import Estimate, corrected


class Results(ABC):
    """One half's scores, as tables of text and as sentences that hold whichever way the scores fall."""

    half: Half
    score: str  # the headline score's name
    tracked: str  # the name of the score that training tracks
    paper_model: str  # the model that the paper proposes

    def __init__(self, run: Run) -> None:
        self.run = run
        self.cohort = Cohort(run, self.half)
        self.best = run.best_model(self.half)
        self.models = run.compared(self.half)
        self.history = run.history(self.half).loc[lambda rows: rows["model"].isin(self.models)]
        self._fold_means = run.validation_means(self.half)
        self.keeps_last = run.study.half(self.half).keep == "last"
        self._held_out = run.test(self.half)
        self.splits = [split for split in SPLITS if (self._held_out["split"] == split).any()]

    @abstractmethod
    def estimate(self, cases: pd.DataFrame) -> Estimate:
        """The headline score of one model's held-out cases."""

    @abstractmethod
    def validation_estimate(self, cases: pd.DataFrame) -> Estimate:
        """The score that training tracks, for one model's validation cases."""

    @abstractmethod
    def difference(self, cases: pd.DataFrame, others: pd.DataFrame, confidence: float) -> Estimate:
        """One model's headline score minus another's, on the same cases in the same order."""

    @abstractmethod
    def test_table(self, split: str = "test") -> pd.DataFrame:
        """Every model's scores on one held-out split."""

    @abstractmethod
    def reservation(self, estimate: Estimate) -> str:
        """Why a score or its interval is missing or weak, if it is."""

    def cases(self, model: str, split: str = "test") -> pd.DataFrame:
        """One model's results on one held-out split. The test and the external test are never pooled."""
        chosen = (self._held_out["model"] == model) & (self._held_out["split"] == split)
        return self._held_out[chosen].sort_values("case", ignore_index=True)

    @cached_property
    def headline(self) -> Estimate:
        return self.estimate(self.cases(self.best))

    def finding(self, split: str = "test") -> str:
        """The chosen model's score on a held-out split, with its interval, its n and its source."""
        cases = self.cases(self.best, split)
        estimate = self.estimate(cases)
        interval = f" (95% interval {span(estimate)})" if estimate.has_interval else ""
        return (
            f"On {self.cohort.source}, the {self.score} of {label(self.best)} is {number(estimate.value)}"
            f"{interval}, over the {SPLITS[split].lower()} set of {self.cohort.size(cases)}."
        )

    def choice(self) -> str:
        """Why the headline is this model's."""
        name, scores = label(self.best), self._fold_means
        if len(scores) == 1:
            return f"{name} is the only model in this run."
        if (scores == scores[self.best]).sum() != 1:
            return f"Validation scores do not single out a model; {name} is listed first of those that tie."
        return f"{name} scored highest of {len(scores)} models on validation data; test cases had no say."

    def comparison(self) -> list[str]:
        """A sentence for each other model: is the chosen one better on the test set?"""
        others = [model for model in self.models if model != self.best]
        if not others:
            return ["This run has one model. Name more in the study, and they are compared here."]
        confidence, ours = corrected(len(others)), self.cases(self.best)
        return [
            self._verdict(other, self.difference(ours, self.cases(other), confidence), confidence)
            for other in others
        ]

    def show_comparison(self) -> None:
        others, verdicts = len(self.models) - 1, self.comparison()
        if others > 1:
            page.points(verdicts)
        else:
            page.say(*verdicts)
        if others:
            page.say(
                f"A difference is the {self.score} of {label(self.best)} minus the other model's, "
                f"on {self.cohort.source}.",
                f"The intervals are widened to allow for {others} comparisons (Bonferroni)." * (others > 1),
                self.reservation(self.headline),
            )

    def test_caption(self, split: str = "test") -> str:
        folds = len(self.run.study.folds(self.half))
        averaged = f" Each model's prediction is the average of its {folds} folds." if folds > 1 else ""
        return (
            f"Scores on the {SPLITS[split].lower()} set: {self.cohort.size(self.cases(self.best, split))}. "
            f"★ marks the model that gives the headline.{averaged} {self.cohort.credit}"
        )

    def keeping(self) -> str:
        """Which epoch's weights each fold kept, and what that means for its validation score."""
        if self.keeps_last:
            return (
                "Each fold keeps the weights of its last epoch, which no score picked. Wherever this book "
                "speaks of a fold's best epoch, it means that one, and its score is not optimistic."
            )
        return (
            f"Each fold keeps the weights of its best epoch, the one with the highest validation "
            f"{self.tracked}. Scoring that epoch on the cases that picked it is optimistic, so the last "
            "epoch stands beside it."
        )

    def validation_table(self) -> pd.DataFrame:
        shown = {"last": "Last epoch"}
        if not self.keeps_last:
            shown = {"best": "Best epoch (optimistic)"} | shown
        checkpoints = self.run.validation(self.half).groupby(["model", "checkpoint"])
        rows = [
            [
                self._marked(model),
                *(
                    with_interval(self.validation_estimate(checkpoints.get_group((model, checkpoint))))
                    for checkpoint in shown
                ),
                number(self._fold_means[model]),
            ]
            for model in self.models
        ]
        mean = "Mean of folds" if self.keeps_last else "Mean of folds' best (optimistic)"
        return pd.DataFrame(rows, columns=["Model", *shown.values(), mean])

    def validation_caption(self) -> str:
        validated = self.cohort.cases[self.cohort.cases["fold"] > 0]
        return (
            f"{self.cohort.size(validated)}, each scored by weights that were not trained on it, with 95% "
            f"intervals. The last column chooses the model (★). {self.cohort.credit}"
        )

    def progress(self) -> str:
        """Whether longer training might have helped."""
        scores = self.history.fillna({"validation_score": -np.inf}).groupby(["model", "fold"])
        peaks = scores["validation_score"].idxmax()
        unfinished = int(peaks.isin(scores.tail(1).index).sum())
        if not unfinished:
            return "Every training reached its highest validation score before its last epoch."
        return (
            f"The last epoch scored highest in {unfinished} of {counted(len(peaks), 'training')}, "
            "so more epochs might raise the scores."
        )

    def _marked(self, model: str) -> str:
        return label(model) + (" ★" if model == self.best else "")

    def _verdict(self, other: str, gap: Estimate, confidence: float) -> str:
        ours, theirs = label(self.best), label(other)
        if np.isnan(gap.value):
            return f"{ours} and {theirs} cannot be compared, since a score is undefined."
        detail = f"difference {number(gap.value)}"
        if not gap.has_interval:
            return f"Of {ours} and {theirs}, with no interval, neither can be called better ({detail})."
        verdict = {
            1: f"{ours} does better than {theirs}",
            -1: f"{theirs} does better than {ours}, against the choice made on validation data",
            0: f"The test set does not show that either {ours} or {theirs} is better",
        }[direction(gap)]
        return f"{verdict} ({detail}, paired {100 * confidence:.3g}% interval {span(gap)})."
