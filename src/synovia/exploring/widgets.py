"""Menus that lead from a half to a model, a fold, a case and a frame."""

from functools import lru_cache, partial
from html import escape

import ipywidgets as widgets
import numpy as np
import pandas as pd

from synovia.errors import InputError
from synovia.exploring.drawings import frame_figure, png, view_figure
from synovia.grading.metrics import PROBABILITIES
from synovia.report import figures
from synovia.report.cohort import Cohort
from synovia.report.explorer.scores import SCORE_NAMES, SETS, chosen_rows, fold_names, ranked_scores
from synovia.report.style import HALF_TITLES, label, number
from synovia.runs import Run
from synovia.segmentation.explorer_frames import UprightCase
from synovia.segmentation.prediction import FoldSegmenters

NO_PICTURE = "There is no picture: that needs the whole run folder, and the scans where the study found them."


class FoldExplorer(widgets.VBox):
    """A fold's curves and its cases, worst first. It shows scans whatever ``show_scans`` says."""

    def __init__(self, run: Run) -> None:
        run.require(run.study.halves[0])
        self._run = run
        self._scores = {half: ranked_scores(run, half) for half in run.study.halves}
        cohorts = [Cohort(run, half) for half in run.study.halves]
        self._credits = {cohort.half: f"{cohort.credit} {cohort.caveat()}".strip() for cohort in cohorts}
        self._segmenters = lru_cache(1)(partial(FoldSegmenters, run))
        self._read_case = lru_cache(1)(partial(UprightCase, run))
        self._is_updating = False

        self.half = widgets.Dropdown(description="Study", options={HALF_TITLES[h]: h for h in self._scores})
        self.model = widgets.Dropdown(description="Model")
        self.fold = widgets.Dropdown(description="Fold")
        self.split = widgets.Dropdown(description="Cases")
        self.case = widgets.Select(rows=16, layout={"width": "19em", "max_width": "98%"})
        self.frame = widgets.IntSlider(description="Frame", min=1, layout={"width": "95%"})
        self.curves, self.picture = (widgets.Image(layout={"object_fit": "contain"}) for _ in range(2))
        self.caption = widgets.HTML()
        wrapping = {"flex_flow": "row wrap", "grid_gap": "0.5em"}
        ranking = widgets.VBox([widgets.Label("Worst first"), self.case])
        viewer = widgets.VBox([self.caption, self.picture, self.frame], layout={"max_width": "40em"})
        menus = widgets.HBox([self.half, self.model, self.fold, self.split], layout=wrapping)
        for menu in menus.children:
            menu.layout.max_width = "98%"  # on a phone, a long name would push its arrow out of sight
        self.curves.layout.max_width = "60em"
        super().__init__([menus, self.curves, widgets.HBox([ranking, viewer], layout=wrapping)])

        # A change to one control redoes its step and all the later ones.
        self._steps = [
            self._offer_models, self._offer_folds, self._show_fold, self._offer_cases, self._show_case,
            self._show_frame,
        ]  # fmt: skip
        for step, control in enumerate([self.half, self.model, self.fold, self.split, self.case, self.frame]):
            control.observe(lambda _, step=step: self._update(step), "value")
        self._update(0)

    def _update(self, first: int) -> None:
        if self._is_updating:
            return
        self._is_updating = True
        try:
            for step in self._steps[first:]:
                step()
        finally:
            self._is_updating = False

    def _offer_models(self) -> None:
        half = self.half.value
        self.model.options = {label(model): model for model in self._run.study.all_models(half)}
        self.model.value = self._run.best_model(half)

    def _offer_folds(self) -> None:
        folds = fold_names(list(self._run.study.folds(self.half.value, self.model.value)))
        _offer(self.fold, {name: fold for fold, name in folds.items()})

    def _show_fold(self) -> None:
        half, model, fold = self.half.value, self.model.value, self.fold.value
        history, scores = self._run.history(half), self._scores[half]
        history = history[(history["model"] == model) & ((history["fold"] == fold) | (not fold))]
        self.curves.value = png(figures.learning_curves(history, SCORE_NAMES[half]))
        self._rows = chosen_rows(scores[scores["model"] == model], fold).set_index("case")
        _offer(self.split, {name: split for split, name in SETS.items() if split in set(self._rows["split"])})

    def _offer_cases(self) -> None:
        rows = self._rows[self._rows["split"] == self.split.value]
        self.case.options = {f"{case}: {self._result(row)}": case for case, row in rows.iterrows()}
        self.case.index = 0

    def _show_case(self) -> None:
        half, row = self.half.value, self._rows.loc[self.case.value]
        lines = [self._credits[half]]
        if half == "grading":
            shares = ", ".join(f"{share:.0%}" for share in row[PROBABILITIES])
            lines.insert(0, f"The model's probabilities of grades 0 to 3: {shares}.")
        self._sweep: dict[str, np.ndarray] = {}
        self.picture.value = b""
        try:
            if half == "grading":
                self.picture.value = png(view_figure(self._run, row))
            else:
                self._open_sweep(row)
        except FileNotFoundError as error:
            lines += [NO_PICTURE, f"{error.filename} is missing."]
        except (OSError, InputError) as error:
            lines += [NO_PICTURE, str(error)]
        self.picture.layout.display = None if self._sweep or self.picture.value else "none"
        self.frame.layout.display = None if self._sweep else "none"
        heading = escape(f"{self.case.value}: {self._result(row)}")
        self.caption.value = "<br>".join([f"<b>{heading}</b>", *map(escape, lines)])

    def _open_sweep(self, row: pd.Series) -> None:
        case, fold = self._read_case(self.case.value), row["fold"]
        self._sweep = {
            "prediction": case.outlines(self._segmenters(self.model.value), [fold])[fold],
            "image": case.frames(np.arange(len(case.reference))),
            "reference": case.reference,
        }
        self.frame.max = len(case.reference)
        self.frame.value = case.reference.sum(axis=(1, 2)).argmax() + 1

    def _show_frame(self) -> None:
        if self._sweep:
            case = self._read_case(self.case.value)
            panel = {name: volume[self.frame.value - 1] for name, volume in self._sweep.items()}
            panel |= {"aspect": np.array(case.aspect), "width_mm": np.array(case.width_mm)}
            self.picture.value = png(frame_figure(panel))

    def _result(self, row: pd.Series) -> str:
        if self.half.value == "grading":
            return f"predicted {row['predicted']}, reference {row['grade']}"
        return f"Dice {number(row['score'])}"


def _offer(menu: widgets.Dropdown, options: dict[str, object]) -> None:
    """Change a menu's options, and keep its choice if that is still among them."""
    earlier = menu.value
    menu.options = options
    menu.value = earlier if earlier in options.values() else next(iter(options.values()))
