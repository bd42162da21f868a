"""What the explorer's chapter says, and the data that its script is given."""

from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from synovia.grading.metrics import PROBABILITIES
from synovia.report import page
from synovia.report.cohort import Cohort
from synovia.report.explorer import pictures
from synovia.report.explorer.scores import SCORE_NAMES, SETS, chosen_rows, fold_names, ranked_scores
from synovia.report.figures import REFERENCE
from synovia.report.style import CYAN, colour, counted, label, number
from synovia.runs import Run
from synovia.settings import Half

CURVES = ["epoch", "train_loss", "validation_loss", "train_score", "validation_score", "kept"]
DIGITS = 3
OUTLINE_COLOURS = {"reference": REFERENCE, "predicted": CYAN}  # a model's own may be grey, like the scan


class Explorer:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.scores = {half: ranked_scores(run, half) for half in run.study.halves}
        self.cohorts = {half: Cohort(run, half) for half in run.study.halves}

    def finding(self) -> list[str]:
        """The chapter's answer: each half's worst test case, and how far its folds differ."""
        sources: dict[str, list[str]] = {}
        for half, cohort in self.cohorts.items():
            sources.setdefault(cohort.source, []).append(self._worst(half))
        lead = " ".join(f"On {source}, {', and '.join(clauses)}." for source, clauses in sources.items())
        return [lead, *map(self._spread, self.scores)]

    def show(self) -> None:
        halves = [self._half(half) for half in self.scores]
        parts = {
            suffix: Markup(files(__package__).joinpath(f"page.{suffix}").read_text("utf-8"))
            for suffix in ("html", "css", "js")
        }
        data = htmlsafe_json_dumps({"halves": halves, "colours": OUTLINE_COLOURS}, separators=(",", ":"))
        page.embed(parts.pop("html").format(data=data, **parts))
        if not all(map(self.run.shows_scans, self.scores)):
            page.scans_withheld(self.run)
        if self._lacks_frames():
            page.left_out(
                "saved frames to scroll through",
                "The notebook notebooks/explore.ipynb draws them from the scans.",
            )

    def _lacks_frames(self) -> bool:
        is_shown = "segmentation" in self.scores and self.run.shows_scans("segmentation")
        return is_shown and not self.run.pictures_file("segmentation", "explorer").exists()

    def _worst(self, half: Half) -> str:
        best = self.run.best_model(half)
        worst = self.scores[half].query("model == @best and fold == 0 and split == 'test'").iloc[0]
        start = f"the worst test {self.cohorts[half].noun} for {label(best)} is {worst['case']}"
        if half == "segmentation":
            return f"{start} (Dice {number(worst.score)})"
        if not worst.distance:
            return f"{label(best)} grades every test view as the reference does"
        return f"{start} (graded {worst.predicted}, where the reference is {worst.grade})"

    def _spread(self, half: Half) -> str:
        best, name = self.run.best_model(half), SCORE_NAMES[half].replace("Quadratic", "quadratic")
        history = self.run.history(half)
        kept = history.loc[history["kept"] & (history["model"] == best), "validation_score"].dropna()
        if len(kept) < 2:
            return ""
        low, high = number(kept.min()), number(kept.max())
        spread = f"is {low}" if low == high else f"runs from {low} to {high}"
        return f"Over {counted(len(kept), 'fold')}, the validation {name} of {label(best)} {spread}."

    def _half(self, half: Half) -> dict[str, Any]:
        cohort, history, shows_scans = self.cohorts[half], self.run.history(half), self.run.shows_scans(half)
        saved = pictures.sweeps if half == "segmentation" else pictures.views
        scores = dict(list(self.scores[half].groupby("model")))
        return {
            "key": half,
            "title": cohort.title,
            "credit": " ".join(filter(None, [cohort.credit, cohort.caveat()])),
            "score": SCORE_NAMES[half],
            "best": self.run.best_model(half),
            "models": [
                _model(half, str(model), curves, scores[model])
                for model, curves in history.groupby("model", sort=False)
            ],
            "pictures": saved(self.run) if shows_scans else {},
        }


def _model(half: Half, model: str, history: pd.DataFrame, scores: pd.DataFrame) -> dict[str, Any]:
    """Only the columns named here reach the page, so no trait of a patient can."""
    columns = ["case", "fold", "score"] + (["grade", "predicted", *PROBABILITIES] * (half == "grading"))
    curves = {fold: rows[CURVES] for fold, rows in history.groupby("fold")}
    folds = []
    for fold, name in fold_names(list(curves)).items():
        splits = dict(list(chosen_rows(scores, fold).groupby("split")[columns]))
        sets = [{"name": SETS[split], "rows": _listed(splits[split])} for split in SETS if split in splits]
        folds.append({"number": fold, "name": name, "sets": sets})
    return {
        "key": model,
        "name": label(model),
        "colour": colour(model),
        "curves": [{"fold": fold, "rows": _listed(rows)} for fold, rows in curves.items()],
        "folds": folds,
    }


def _listed(rows: pd.DataFrame) -> list[list[Any]]:
    """Rows for JSON, which has neither NaN nor infinity."""
    rows = rows.round(DIGITS).replace([np.inf, -np.inf], np.nan)
    return rows.astype(object).where(rows.notna(), None).to_numpy().tolist()
