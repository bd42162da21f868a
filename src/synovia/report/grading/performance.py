"""The paper's Figure 1, the step from the test to the external test, and the stability over folds."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from synovia.grading.intervals import (
    score_contrasts,
    score_differences,
    score_estimates,
    view_mean,
)
from synovia.grading.metrics import GRADES, PROBABILITIES, confusion
from synovia.report import figures, page
from synovia.report.grading import charts, tables
from synovia.report.grading.results import GradingResults
from synovia.report.grading.tables import KAPPA, SCORES, grades_only
from synovia.report.quoted import read_quoted
from synovia.report.style import colour, counted, label, listed, number
from synovia.report.wording import allowance, direction, gap_text, verdicts
from synovia.stats import corrected


def show_backbones(results: GradingResults) -> None:
    points = {
        (SCORES[score], label(model), name): estimates[score]
        for model in results.models
        for name, cases in results.held_out(model).items()
        for estimates in [score_estimates(cases)]
        for score in results.quoted_scores
    }
    text = f"The models on {_sizes(results)}. {charts.KEY}"
    page.figure(charts.intervals(points), results.caption(text, "Figure 1c and d"))


def out_of_fold_comparison(results: GradingResults) -> list[str]:
    """The chosen model against each other one on the development cases, which outnumber the test cases."""
    others = [model for model in results.models if model != results.best]
    if not others:
        return []
    own = dict(list(results.last_epochs.groupby("model")))
    gaps = {
        label(other): results.difference(own[results.best], own[other], corrected(len(others)))
        for other in others
    }
    relations = {1: "is above that of", -1: "is below that of", 0: "is not shown to differ from that of"}
    return [
        f"Out of fold, at the last epoch, the κ of {label(results.best)} {verdicts(gaps, relations)}.",
        allowance(len(others)),
        f"These patients also picked {label(results.best)}, which favours it a little.",
    ]


def show_confusion(results: GradingResults) -> None:
    counts = {
        f"{name}: {counted(len(cases), 'view')}": confusion(cases["grade"], cases["predicted"])
        for name, cases in results.held_out(results.best).items()
    }
    text = (
        f"Views by their reference grade and the grade from {label(results.best)}. The diagonal is "
        "agreement; shading is a cell's share of its row."
    )
    page.figure(figures.confusion_matrices(counts, colour(results.best)), results.caption(text, "Figure 1a"))


def recall_table(sets: Mapping[str, pd.DataFrame], heading: str) -> pd.DataFrame:
    """A row for each set of cases and a column for each reference grade."""
    rows = [
        [name, *(_recall(cases[cases["grade"] == grade]) for grade in GRADES)] for name, cases in sets.items()
    ]
    return tables.table(rows, heading, *(f"Grade {grade}" for grade in GRADES))


def show_roc(results: GradingResults) -> None:
    text = (
        f"{label(results.best)} on {_sizes(results)}: each grade against the rest. An AUC has its 95% "
        "interval, unless it is perfect or too few patients have the grade."
    )
    page.figure(charts.roc_curves(results.held_out(results.best)), results.caption(text, "Figure 1b"))


def calibration(results: GradingResults) -> str:
    """Whether the chosen model is surer than it is right."""
    cases = results.cases(results.best)
    sure, right = cases[PROBABILITIES].max(axis=1), cases["predicted"] == cases["grade"]
    gap = view_mean(cases, sure - right)
    verdict = {
        1: "It is too sure of itself",
        -1: "It is right more often than it claims",
        0: "On average, it is not shown to be either too sure or too modest",
    }[direction(gap)]
    return (
        f"On the test set, the mean confidence of {label(results.best)} is {sure.mean():.0%}, and it is "
        f"right in {right.mean():.0%} of views. {verdict} (confidence minus accuracy is {gap_text(gap)})."
    )


def show_calibration(results: GradingResults) -> None:
    text = f"{label(results.best)}, with views grouped by its confidence. {charts.KEY}"
    page.figure(charts.calibration(results.held_out(results.best)), results.caption(text, "Figure 1f"))


def show_drop(results: GradingResults) -> None:
    """Each model's test scores minus its external ones, and whether the chosen model falls least."""
    models, best = results.models, results.best
    drops = {
        model: score_differences(
            results.cases(model), results.cases(model, "external"), corrected(len(models))
        )
        for model in models
    }
    verdict = {1: "is lower", -1: "is higher", 0: "is not shown to be different"}[
        direction(drops[best][KAPPA])
    ]
    page.say(
        f"The κ of {label(best)} {verdict} on the external test.",
        f"Its drop, the test score minus the external one, is {gap_text(drops[best][KAPPA])}.",
        _drops_compared(results),
    )
    rows = [[label(model), *tables.cells(drop)] for model, drop in drops.items()]
    paper = read_quoted("grading").set_index(["model", "split"]).drop(columns="source").loc["swin_t"]
    if "swin_t" in models:
        quoted_drop = [page.QUOTED, *tables.quoted_cells(paper.loc["test"] - paper.loc["external"])]
        rows.insert(models.index("swin_t") + 1, quoted_drop)
    text = (
        f"The drop: test minus external test, on {_sizes(results)}. For mean error, a negative number is the "
        f"change for the worse. {allowance(len(models))}"
    )
    page.table(tables.score_table(rows, "Model"), results.caption(text, "Supplementary Figure 1"))


def show_folds(results: GradingResults) -> None:
    """Each fold's own weights, on its validation patients and on the test set."""
    tested = results.run.test("grading", by_fold=True).query("split == 'test'")
    sets = {"κ on the fold's own patients (last epoch)": results.last_epochs, "κ on the test set": tested}
    points = {
        (panel, f"Fold {fold}", label(model)): results.estimate(cases)
        for panel, rows in sets.items()
        for model in results.models
        for fold, cases in rows[rows["model"] == model].groupby("fold")
    }
    kappas = [
        results.estimate(cases).value for _, cases in tested[tested["model"] == results.best].groupby("fold")
    ]
    if np.isfinite(kappas).all():
        page.say(
            f"Trained {len(kappas)} times, {label(results.best)} has a test κ between {number(min(kappas))} "
            f"and {number(max(kappas))}. The average of those folds' predictions, which is the headline, "
            f"has {number(results.headline.value)}."
        )
    folds = results.cohort.cases.query("fold > 0").groupby("fold")
    sizes = "; ".join(f"fold {fold}, {results.cohort.size(cases)}" for fold, cases in folds)
    test_size = results.cohort.size(results.cases(results.best))
    text = f"The models, fold by fold. Left: {sizes}. Right: {test_size}. {charts.KEY}"
    colours = {label(model): colour(model) for model in results.models}
    page.figure(charts.intervals(points, colours), results.caption(text, "five-fold check in section 2.4"))


def _recall(cases: pd.DataFrame) -> str:
    if cases.empty:
        return "no views"
    recall = view_mean(cases, cases["predicted"] == cases["grade"])
    return tables.stacked(tables.cell(recall), tables.size(cases))


def _drops_compared(results: GradingResults) -> str:
    others = [model for model in results.models if model != results.best]
    test, external = map(grades_only, results.held_out(results.best).values())
    gaps = {}
    for other in others:
        other_test, other_external = map(grades_only, results.held_out(other).values())
        contrast = score_contrasts([test, other_external], [external, other_test], corrected(len(others)))
        gaps[label(other)] = contrast[KAPPA]
    relations = {
        1: "is larger than that of",
        -1: "is smaller than that of",
        0: "is not shown to differ from that of",
    }
    return f"That drop {verdicts(gaps, relations)}." if others else ""


def _sizes(results: GradingResults) -> str:
    sets = results.held_out(results.best)
    return listed(f"the {name.lower()} set ({results.cohort.size(cases)})" for name, cases in sets.items())
