"""Tables of the grading scores, with their intervals."""

from collections.abc import Callable, Iterable, Mapping

import pandas as pd
from markupsafe import Markup

from synovia.grading.intervals import score_estimates
from synovia.report import page
from synovia.report.style import counted, number
from synovia.stats import Estimate

KAPPA = "kappa_quadratic"
SCORES = {
    KAPPA: "κ",
    "accuracy": "Accuracy",
    "macro_f1": "Macro F1",
    "auc": "AUC",
    "mae": "Mean error",
    "within_one": "Within one",
}
FEWEST_TO_JUDGE = 10  # patients
TOO_FEW = "too few to judge"


def grades_only(cases: pd.DataFrame) -> pd.DataFrame:
    """The cases without probabilities, which spares the AUC, the one score that is slow to resample."""
    return cases[["patient", "grade", "predicted"]]


def can_judge(cases: pd.DataFrame) -> bool:
    return cases["patient"].nunique() >= FEWEST_TO_JUDGE


def size(cases: pd.DataFrame) -> str:
    both = f"{counted(len(cases), 'view')}, {counted(cases['patient'].nunique(), 'patient')}"
    return both if can_judge(cases) else f"{both}: {TOO_FEW}"


def stacked(text: str, note: str) -> str:
    """A cell with a second, smaller line. Both are escaped."""
    return Markup("{}<br><small>{}</small>").format(text, note)


def cell(estimate: Estimate, written: Callable[[float], str] = number) -> str:
    interval = (
        f"{written(estimate.low)} to {written(estimate.high)}" if estimate.has_interval else "no interval"
    )
    return stacked(written(estimate.value), interval.replace(" ", "\u00a0"))


def cells(estimates: Mapping[str, Estimate], columns: Iterable[str] = SCORES) -> list[str]:
    return [cell(estimates[score]) for score in columns]


def score_row(name: str, cases: pd.DataFrame) -> list[str]:
    return [stacked(name, size(cases)), *cells(score_estimates(cases))]


def quoted_cells(scores: pd.Series, columns: Iterable[str] = SCORES) -> list[str]:
    """The paper's scores, with a dash for those that it does not give."""
    return ["–" if pd.isna(score) else number(score) for score in scores.reindex(list(columns))]


def table(rows: list[list[str]], *columns: str) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(columns), dtype=object)  # a text column would undo ``stacked``


def score_table(rows: list[list[str]], heading: str) -> pd.DataFrame:
    return table(rows, heading, *SCORES.values())


def quoted_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows that are all the paper's, marked as such."""
    return rows.assign(Source=page.QUOTED)
