"""The chapter on what the grader sees: views before and after their preparation."""

from math import ceil

from matplotlib.figure import Figure

from synovia.report import page
from synovia.report.cohort import Cohort
from synovia.report.figures import WIDTH
from synovia.report.grading.protocol import reshaping
from synovia.runs import Groups, Run

PAIRS_PER_ROW = 2


def summary(run: Run) -> tuple[str, ...]:
    """The chapter's answer, and what it means."""
    settings = run.study.grading_settings
    square = f"a square of {settings.size} × {settings.size} pixels"
    if settings.clean:
        return (
            f"The tissue field, as {square}.",
            reshaping(run),
            "Every picture is searched for borders and burnt-in text, which are removed, and its contrast is "
            "evened out. The same rules hold for every scanner, in training and in prediction.",
        )
    return (
        f"The whole screen, as {square}.",
        reshaping(run),
        "This study has clean: false, so borders and text stay, and the grader may learn from them. "
        "Of the steps below, only the last was taken. The paper takes them all.",
    )


def show_examples(run: Run) -> None:
    pairs = run.pictures("grading", "cleaning")
    if not run.shows_scans("grading"):
        page.scans_withheld(run)
    elif not pairs:
        page.left_out("pictures from before their preparation", "The run's folder lacks them.")
    else:
        cohort = Cohort(run, "grading")
        page.figure(
            _before_and_after(pairs, _titles(pairs, cohort)),
            "Development views, picked by rule and not by eye: the vendors take turns, each with its next "
            "patient, and every second picture is Doppler where there is one. "
            f"After the paper's section 2.3. {cohort.credit}",
        )


def _titles(pairs: Groups, cohort: Cohort) -> list[str]:
    titles = ["Doppler" if pair["is_doppler"] else "Grey-scale" for pair in pairs.values()]
    if not cohort.recorded(["vendor"]):
        return titles
    vendors = cohort.levels("vendor", cohort.cases).set_axis(cohort.cases["case"])[list(pairs)]
    return [f"{title}\nVendor: {vendor[:20]}" for title, vendor in zip(titles, vendors, strict=True)]


def _before_and_after(pairs: Groups, titles: list[str]) -> Figure:
    rows = ceil(len(pairs) / PAIRS_PER_ROW)
    figure = Figure(figsize=(WIDTH, 2.05 * rows))
    grid = figure.subplots(rows, 2 * PAIRS_PER_ROW, width_ratios=[4, 3] * PAIRS_PER_ROW)
    for axes in grid.flat:
        axes.set_axis_off()
    for (before, after), pair, title in zip(grid.reshape(-1, 2), pairs.values(), titles, strict=False):
        before.imshow(pair["before"])
        before.set_title(title, size=9)
        after.imshow(pair["after"])
        after.set_title("As the grader sees it", size=9)
    return figure
