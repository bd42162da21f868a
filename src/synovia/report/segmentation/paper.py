"""The segmentation paper's statistics, recomputed from its Table 2. Nothing here depends on a run."""

import pandas as pd

from synovia.report import page
from synovia.report.quoted import read_quoted
from synovia.report.segmentation.folds import FoldTests
from synovia.report.segmentation.results import SCORES, SegmentationResults
from synovia.report.style import label, number, p_value
from synovia.segmentation.statistics import ALPHA, wilcoxon_power

PROPOSED = SegmentationResults.paper_model
ROUNDING = 0.0005  # the most by which a figure with three decimals is off
CREDIT = "Data: quoted from the paper's Table 2."


class PaperCheck:
    def __init__(self) -> None:
        self.quoted = read_quoted("segmentation").set_index(["model", "split"])[list(SCORES)]
        self.folds = self.quoted.query("split.str.startswith('fold')")
        self.claims = read_quoted("segmentation_claims").set_index("model")
        self.tests = FoldTests(self.folds, PROPOSED)

    def answer(self) -> list[str]:
        ranking = (
            "follows" if self._leads("mean") == self._leads("test") == len(SCORES) else "does not follow"
        )
        significance = "follows" if (self.tests.corrected_p["dice"] < ALPHA).all() else "does not follow"
        return [
            f"The first place of {label(PROPOSED)} {ranking} from the paper's table. The stated "
            f"significance, after Bonferroni's correction, {significance}.",
            self.tests.floor(),
        ]

    def ranking(self) -> list[str]:
        leads = pd.concat(self.tests.lead(other, "dice") for other in self.tests.others)
        test = self.quoted["dice"].xs("test", level="split")
        second = test.drop(PROPOSED).idxmax()
        return [
            f"{label(PROPOSED)} has the highest mean over folds on {self._leads('mean')} of the "
            f"{len(SCORES)} scores, and the highest test result on {self._leads('test')}.",
            f"Fold by fold, its Dice is the higher in {(leads > 0).sum()} of {len(leads)} pairings with "
            "another network.",
            f"On the test set it leads the next network, {label(second)}, by "
            f"{number(test[PROPOSED] - test[second])} in Dice.",
        ]

    def dice_table(self) -> pd.DataFrame:
        models, rows = (self.quoted.index.unique(level) for level in ("model", "split"))
        scores = self.quoted["dice"].unstack().loc[models, rows].map(number).rename(columns=str.capitalize)
        scores.insert(0, "Source", page.QUOTED)
        return scores.rename(index=label).reset_index(names="Network")

    def claims_table(self) -> pd.DataFrame:
        rows = [
            [
                label(other),
                f"< {self.claims.loc[other, 'p_below']:g}",
                p_value(self.tests.p.loc[other, "dice"]),
                p_value(self.tests.corrected_p.loc[other, "dice"]),
                p_value(one_sided),
            ]
            for other, one_sided in self._one_sided().items()
        ]
        headings = ["Stated p (quoted)", "Exact p", "Corrected p", "One-sided, uncorrected"]
        return pd.DataFrame(rows, columns=[f"{label(PROPOSED)} against", *headings])

    def claims_met(self) -> str:
        corrected, plain, one_sided = (
            (p < self.claims["p_below"]).sum()
            for p in (self.tests.corrected_p["dice"], self.tests.p["dice"], self._one_sided())
        )
        return (
            f"Of the {len(self.claims)} stated bounds, the two-sided test meets {corrected or 'none'} after "
            f"correction and {plain} before it. A one-sided test with no correction meets {one_sided}."
        )

    def deviations(self) -> str:
        stated, by_model = self.quoted.xs("std", level="split"), self.folds.groupby("model", sort=False)
        population, sample = by_model.std(ddof=0), by_model.std(ddof=1)
        matches = [((found - stated).abs() <= ROUNDING).sum(axis=None) for found in (population, sample)]
        return (
            f"Dividing by n reproduces {matches[0]} of the {stated.size} entries in the “Std” row, and "
            f"dividing by n − 1 reproduces {matches[1] or 'none'}. For the Dice of {label(PROPOSED)}, the "
            f"population deviation is {number(population.loc[PROPOSED, 'dice'])} and the sample deviation "
            f"{number(sample.loc[PROPOSED, 'dice'])}."
        )

    def power(self) -> list[str]:
        stated = self.claims.loc[self.tests.runner_up, "power"]
        false_alarms = wilcoxon_power(0, self.tests.folds, exact=False)
        return [
            f"The paper states a power of about {stated:.2f}.",
            self.tests.power(),
            f"The approximation is the more generous because, with {self.tests.folds} folds, it also rejects "
            f"{false_alarms:.0%} of the time when nothing differs, not the nominal 5%.",
        ]

    def low_iou(self) -> pd.DataFrame:
        """The fold entries whose IoU is under the bound, however the two figures were rounded."""
        entries = self.folds.assign(bound=_least_iou(self.folds["dice"]))
        return entries[entries["iou"] + ROUNDING < _least_iou(entries["dice"] - ROUNDING)]

    def iou_finding(self) -> str:
        low = self.low_iou()
        return (
            f"In {len(low)} of the {len(self.folds)} fold entries, IoU is below that bound by more than "
            f"rounding can explain. The largest shortfall is {number((low['bound'] - low['iou']).max())}."
        )

    def iou_table(self) -> pd.DataFrame:
        rows = [
            [label(model), fold.capitalize(), *map(number, entry[["dice", "iou", "bound"]])]
            for (model, fold), entry in self.low_iou().iterrows()
        ]
        return pd.DataFrame(
            rows, columns=["Network", "Fold", "Dice (quoted)", "IoU (quoted)", "Least possible IoU"]
        )

    def _leads(self, row: str) -> int:
        """On how many scores the proposed network comes first."""
        scores = self.folds.groupby("model").mean() if row == "mean" else self.quoted.xs(row, level="split")
        return int((scores.idxmax() == PROPOSED).sum())

    def _one_sided(self) -> pd.Series:
        """The p for Dice in the direction that the table shows."""
        return self.tests.p["dice"] / 2


def _least_iou(dice: pd.Series) -> pd.Series:
    return dice / (2 - dice)
