"""The paper's numbers, checked against each other. Nothing here reads a run."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize, stats

from synovia.grading.metrics import DISTANCE, GRADES, agreement
from synovia.report.grading import tables
from synovia.report.grading.tables import KAPPA, SCORES
from synovia.report.quoted import read_quoted
from synovia.report.style import SPLITS, label, number

PARTS = ["overall", "development", "training", "validation", "test", "external"]
ROUNDING = 0.0005 + 1e-9  # of a score given to three decimals


@dataclass(frozen=True)
class Check:
    """A number that the paper states, and what its other numbers give."""

    subject: str
    stated: float
    derived: str
    agrees: bool


class Paper:
    def __init__(self) -> None:
        self.scores = read_quoted("grading").set_index(["model", "split"])
        self.arms = read_quoted("grading_experiments").set_index(["experiment", "arm"])
        self.ordinal = self.arms.loc["ordinal_weight", "0.5"]
        self.errors = read_quoted("grading_errors").groupby("kind")["images"].agg(list)
        self.correct, self.adjacent, self.distant = self.errors["distance"]
        self.cohort = (
            read_quoted("grading_cohort").dropna(subset="unit").set_index(["trait", "value", "unit"])
        )
        self.counts = self._cohort_numbers(r"^(\d+)")
        self.totals = self.counts.xs("Total").droplevel("value")
        self.images = int(self.totals.loc["images", "test"])
        with_doppler = self.counts["test"].xs("With Doppler", level="value").item()
        self.doppler_images = round(self.images * with_doppler / self.totals.loc["patients", "test"])

    def error_checks(self) -> list[Check]:
        """The test scores that follow from the counts of correct, adjacent and distant grades."""
        totals = {
            "accuracy": self.correct,
            "mae": self.adjacent + 2 * self.distant,  # the least: every distant error is two grades off
            "within_one": self.correct + self.adjacent,
        }
        checks = [
            Check(
                SCORES[score],
                self.ordinal[score],
                f"{total} / {self.images} = {number(total / self.images)}",
                abs(total / self.images - self.ordinal[score]) <= ROUNDING,
            )
            for score, total in totals.items()
        ]
        low, high = self.kappa_range(self.distant)
        agrees = low - ROUNDING <= self.ordinal[KAPPA] <= high + ROUNDING
        return [
            *checks,
            Check("κ, if quadratic", self.ordinal[KAPPA], f"{number(low)} to {number(high)}", agrees),
        ]

    def kappa_range(self, distant: int) -> tuple[float, float]:
        """The least and greatest quadratic κ of any confusion matrix with the stated grades and accuracy.

        ``distant`` of its errors are two grades off and the rest one. The observed disagreement is then
        fixed, and that by chance is linear in the matrix's cells.
        """
        given = self.counts["test"].xs("Grade").to_numpy()
        by_chance = np.tile(given @ DISTANCE**2, len(GRADES))
        sums = [np.repeat(grade == GRADES, len(GRADES)) for grade in GRADES]
        sums += [(distance == DISTANCE).ravel() for distance in GRADES]
        stated = [*given, self.correct, self.images - self.correct - distant, distant, 0]
        extremes = [optimize.linprog(sign * by_chance, A_eq=sums, b_eq=stated).x for sign in (1, -1)]
        low, high = agreement(np.reshape(extremes, (2, *DISTANCE.shape)))[KAPPA]
        return float(low), float(high)

    def fraction_checks(self) -> list[Check]:
        """Scores that are a whole number over the images, against the nearest such fraction."""
        stated = {
            f"{label(model)}, {SPLITS[split].lower()}": row for (model, split), row in self.scores.iterrows()
        }
        arms = {
            "Multiclass": ("ordinal_weight", "0"),
            "Ordinal": ("ordinal_weight", "0.5"),
            "Grey-scale alone": ("inputs", "grey"),
            "Doppler alone": ("inputs", "doppler"),
        }
        stated |= {name: self.arms.loc[arm] for name, arm in arms.items()}
        stated["Ordinal"] = stated["Ordinal"].drop("accuracy")  # it is Swin-T's on the test set
        return [
            Check(
                f"{name}: {SCORES[score].lower()}",
                value,
                " or ".join(
                    f"{count} / {self.images} = {number(count / self.images)}"
                    for count in nearest_counts(value, self.images)
                ),
                is_fraction(value, self.images),
            )
            for name, row in stated.items()
            for score, value in row.filter(["accuracy", "mae", "within_one"]).dropna().items()
        ]

    def doppler_subset(self) -> str:
        """Whether the scores that do not fit the whole test set fit the part of it with Doppler."""
        odd = [check for check in self.fraction_checks() if not check.agrees]
        fitting = [number(check.stated) for check in odd if is_fraction(check.stated, self.doppler_images)]
        return (
            f"If those scores are over the exams with Doppler alone, about {self.doppler_images} images, "
            f"then {len(fitting)} of the {len(odd)} would fit ({', '.join(fitting) or 'none'})."
        )

    def table_checks(self) -> dict[str, list[bool]]:
        """Whether each sum and percentage of Tables 1 to 4 is right, by kind."""
        counts = self.counts
        wholes = self.totals.loc[counts.index.get_level_values("unit")].set_axis(counts.index)
        blocks = counts.drop(["Total", "Sex"], level="trait").groupby("trait").sum(min_count=1)
        gaps = {
            "Development, test and external test add up to the whole": (
                counts[["development", "test", "external"]].sum(axis=1, skipna=False) - counts["overall"]
            ),
            "Training and validation add up to development": (
                counts["training"] + counts["validation"] - counts["development"]
            ),
            "A trait's values add up to their column's total": blocks - wholes.groupby("trait").first(),
            "A percentage matches its count": (100 * counts / wholes).round(1)
            - self._cohort_numbers(r"\((.+)\)"),
        }
        return {
            name: [abs(gap) < 1e-6 for gap in values.to_numpy().ravel() if not np.isnan(gap)]
            for name, values in gaps.items()
        }

    def lead_p_values(self) -> tuple[float, float]:
        """The least and greatest exact McNemar p for Swin-T against ResNet-50, over all possible overlaps."""
        accuracy = self.scores.xs("test", level="split")["accuracy"]
        ours, theirs = (round(self.images * (1 - accuracy[model])) for model in ("swin_t", "resnet50"))
        values = [stats.binomtest(ours - both, ours + theirs - 2 * both).pvalue for both in range(ours + 1)]
        return min(values), max(values)

    def _cohort_numbers(self, pattern: str) -> pd.DataFrame:
        return self.cohort[PARTS].apply(lambda cells: cells.str.extract(pattern)[0].astype(float))


def nearest_counts(score: float, images: int) -> list[int]:
    """The count that gives ``score`` after rounding, or else the two either side of it."""
    if is_fraction(score, images):
        return [round(score * images)]
    return [int(score * images), int(score * images) + 1]


def is_fraction(score: float, images: int) -> bool:
    return abs(round(score * images) / images - score) <= ROUNDING


def check_table(checks: list[Check], derived: str) -> pd.DataFrame:
    rows = [
        [each.subject, number(each.stated), each.derived, "Yes" if each.agrees else "No"] for each in checks
    ]
    return tables.table(rows, "Score", "Quoted from the paper", derived, "Agrees?")
