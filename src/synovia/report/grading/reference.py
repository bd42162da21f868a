"""The paper's cohort tables, and the agreement between the readers behind the reference grades."""

from itertools import combinations

import numpy as np
import pandas as pd

from synovia.grading.intervals import score_estimates
from synovia.grading.metrics import confusion
from synovia.report import figures, page
from synovia.report.cohort import Cohort
from synovia.report.grading import tables
from synovia.report.grading.tables import KAPPA
from synovia.report.quoted import read_quoted
from synovia.report.style import BLUE, listed, with_interval

MOST_PAIRS = 10
AGREEMENTS = {KAPPA: "κ", "accuracy": "Same grade", "within_one": "Within one"}


def show_quoted_cohort() -> None:
    rows = read_quoted("grading_cohort").drop(columns=["trait", "unit", "development", "source"])
    rows.columns = ["Trait", "Overall", "Training", "Validation", "Test", "External test"]
    page.table(
        tables.quoted_table(rows.fillna("–")),
        "The grading paper's own cohort, from its Tables 1 to 4, with percentages in brackets. It counts "
        "grades by image, joints by joint, and the rest by patient.",
    )


def reader_pairs(cases: pd.DataFrame) -> dict[tuple[int, int], pd.DataFrame]:
    """The views that two readers both graded, as ``grade`` and ``predicted``. Most views come first."""
    readers = cases.filter(regex=r"^reader_\d+$")
    pairs = {
        (int(first.removeprefix("reader_")), int(second.removeprefix("reader_"))): (
            cases[["patient"]].assign(grade=readers[first], predicted=readers[second]).dropna()
        )
        for first, second in combinations(readers, 2)
    }
    return {
        pair: pairs[pair] for pair in sorted(pairs, key=lambda pair: -len(pairs[pair])) if len(pairs[pair])
    }


def show_agreement(cohort: Cohort) -> None:
    pairs = reader_pairs(cohort.cases)
    if not pairs:
        page.left_out(
            "agreement between reference readers",
            "It takes two columns in the grading sheet, such as reader_1 and reader_2, "
            "with views that both graded.",
        )
        return
    (first, second), both = next(iter(pairs.items()))
    counts = confusion(both["grade"], both["predicted"])
    readers = "Simulated readers" if cohort.is_phantom else "Readers"
    page.say(
        f"{readers} {first} and {second} agree with a quadratic κ of "
        f"{with_interval(score_estimates(both)[KAPPA])}, on {cohort.size(both)}.",
        _commonest_disagreement(counts),
        "A program made these readers' grades, with noise set to give about the paper's κ."
        * cohort.is_phantom,
    )
    rows: list[list[str]] = [
        [
            tables.stacked(f"{readers} {one} and {other}", tables.size(views)),
            *tables.cells(score_estimates(views), AGREEMENTS),
        ]
        for (one, other), views in list(pairs.items())[:MOST_PAIRS]
    ]
    paper = read_quoted("grading_reference").iloc[0]
    rows.append([page.QUOTED, f"{paper[KAPPA]:.2f}", "–", "–"])
    shown = f"The {MOST_PAIRS} pairs with the most views in common. " * (len(pairs) > MOST_PAIRS)
    page.table(
        tables.table(rows, "Pair", *AGREEMENTS.values()),
        f"{shown}Agreement with 95% intervals. Readers are numbered in the order of the sheet's columns. The "
        f"quoted κ is that of {paper['readers'].lower()}, in the paper's section 2.2. {cohort.credit}",
    )
    figure = figures.confusion_matrices({f"{readers} {first} and {second}": counts}, BLUE)
    figure.axes[0].set(xlabel=f"Grade from reader {second}", ylabel=f"Grade from reader {first}")
    page.figure(figure, f"Views by both readers' grades. After the paper's section 3.1. {cohort.credit}")


def _commonest_disagreement(counts: np.ndarray) -> str:
    either_way = np.triu(counts + counts.T, 1)
    if not either_way.any():
        return "They never disagree."
    commonest = listed(f"{low} against {high}" for low, high in np.argwhere(either_way == either_way.max()))
    return f"They disagree on {either_way.sum():,} of those, most often over grade {commonest}."
