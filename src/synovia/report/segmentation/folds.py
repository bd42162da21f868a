"""Scores fold by fold, as the paper's Table 2 gives them, and its rank tests on them."""

import pandas as pd

from synovia.report import page
from synovia.report.quoted import read_quoted
from synovia.report.segmentation.results import SCORES, SegmentationResults
from synovia.report.style import counted, label, number, p_value
from synovia.segmentation.statistics import (
    ALPHA,
    bonferroni,
    effect_size,
    folds_needed,
    smallest_p,
    wilcoxon_p,
    wilcoxon_power,
)

CHECKPOINTS = {"best": "Best epoch (optimistic)", "last": "Last epoch"}


class FoldTests:
    """Signed-rank tests of one model against each other. ``scores`` has the index (model, fold)."""

    def __init__(self, scores: pd.DataFrame, model: str) -> None:
        self.scores, self.model = scores, model
        self.others = [other for other in scores.index.unique("model") if other != model]
        self.folds = len(scores.loc[model])
        self.p = pd.DataFrame(
            {column: [wilcoxon_p(self.lead(other, column)) for other in self.others] for column in SCORES},
            index=self.others,
        )
        self.corrected_p = self.p.map(bonferroni, comparisons=len(self.others))
        self.smallest_p = smallest_p(self.folds, len(self.others))
        self.runner_up = scores["dice"].groupby("model").mean()[self.others].idxmax()
        self.effect = effect_size(self.lead(self.runner_up, "dice"))

    def lead(self, other: str, column: str) -> pd.Series:
        return self.scores.loc[self.model, column] - self.scores.loc[other, column]

    def table(self) -> pd.DataFrame:
        rows = [
            [
                label(other),
                f"{(self.lead(other, 'dice') > 0).sum()} of {self.folds}",
                *(
                    f"{p_value(self.p.loc[other, column])} ({p_value(self.corrected_p.loc[other, column])})"
                    for column in SCORES
                ),
            ]
            for other in self.others
        ]
        headings = [f"{name}: p (corrected)" for name in SCORES.values()]
        return pd.DataFrame(rows, columns=[f"{label(self.model)} against", "Folds won on Dice", *headings])

    def finding(self) -> str:
        significant = int((self.corrected_p < ALPHA).sum(axis=None))
        return f"After correction, p is under 0.05 in {significant or 'none'} of these {self.p.size} tests."

    def floor(self) -> str:
        """What the design allows, whatever the scores."""
        design = f"With {counted(self.folds, 'fold')} and {counted(len(self.others), 'comparison')}"
        if self.smallest_p < ALPHA:
            return f"{design}, the smallest possible corrected p is {self.smallest_p:.2g}."
        return (
            f"{design}, no corrected p can be below {p_value(self.smallest_p)}, even if one network wins "
            f"every fold. Reaching 0.05 would take at least {folds_needed(len(self.others))} folds."
        )

    def power(self) -> str:
        pair = f"{label(self.model)} and {label(self.runner_up)}"
        if pd.isna(self.effect):
            return f"Post hoc power is undefined: it needs gaps between {pair} that vary from fold to fold."
        exact, rough = (wilcoxon_power(self.effect, self.folds, exact=exact) for exact in (True, False))
        return (
            f"Between {pair}, the best of the others on mean Dice, the effect size over folds is "
            f"{number(self.effect)}. If that were the true effect, the exact test would have a power of "
            f"{exact:.2f} before any correction, and its normal approximation {rough:.2f}."
        )


def fold_scores(results: SegmentationResults, checkpoint: str) -> pd.DataFrame:
    """The paper's three scores by (model, fold), as means over volumes."""
    rows = results.run.validation(results.half).loc[lambda rows: rows["checkpoint"] == checkpoint]
    return rows.groupby(["model", "fold"])[list(SCORES)].mean().loc[results.models]


class FoldTable:
    """This run's counterpart of Table 2, with the paper's rows among ours."""

    def __init__(self, results: SegmentationResults) -> None:
        self.results = results
        self.scores = {checkpoint: fold_scores(results, checkpoint) for checkpoint in CHECKPOINTS}
        tested = results.run.test(results.half, by_fold=True).query("split == 'test'")
        self.test = tested.groupby(["model", "fold"])[list(SCORES)].mean()
        self.quoted = read_quoted("segmentation").set_index(["model", "split"])

    def table(self, column: str) -> pd.DataFrame:
        rows = []
        for model in dict.fromkeys([*self.results.models, self.results.paper_model]):
            sources = self._ours(model, column) if model in self.results.models else {}
            if model in self.quoted.index:
                sources[page.QUOTED] = self.quoted[column][model].to_dict()
            rows += [
                {"network": "" if index else label(model), "source": source}
                | {name: number(value) for name, value in values.items()}
                for index, (source, values) in enumerate(sources.items())
            ]
        table = pd.DataFrame(rows)
        order = ["network", "source", *table.filter(like="fold"), "mean", "std", "test"]
        headings = {"Network": SCORES[column], "Std": "SD"}
        return table[order].fillna("–").rename(columns=str.capitalize).rename(columns=headings)

    def show(self) -> None:
        for column, name in SCORES.items():
            page.table(
                self.table(column),
                f"{name} on the network's grid, after the paper's Table 2: means over volumes. “Test” is the "
                "best fold's model alone. Our SD divides by n − 1, the paper's by n. Quoted rows are from "
                f"the paper's own scans and folds. {self.results.cohort.credit}",
            )

    def _ours(self, model: str, column: str) -> dict[str, dict[str, float]]:
        sources = {}
        kept = "last" if self.results.keeps_last else "best"
        for checkpoint in dict.fromkeys([kept, "last"]):
            source = CHECKPOINTS[checkpoint]
            scores = self.scores[checkpoint][column][model]
            sources[source] = {f"fold {fold}": score for fold, score in scores.items()}
            sources[source] |= {"mean": scores.mean()} | ({"std": scores.std()} if len(scores) > 1 else {})
        best_fold = self.scores["best"]["dice"][model].idxmax()
        sources[CHECKPOINTS[kept]]["test"] = self.test.loc[(model, best_fold), column]
        return sources
