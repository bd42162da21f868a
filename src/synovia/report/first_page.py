"""The book's first page: each half's headline, and one picture."""

from matplotlib.figure import Figure

from synovia.report import figures, page
from synovia.report.evaluation import trained_elsewhere
from synovia.report.results import Results
from synovia.report.segmentation.results import SegmentationResults
from synovia.report.style import colour, label, number

# The chapters whose answers the first page repeats.
FINDINGS = [
    "segmentation_statistics", "grading_experiments", "grading_subgroups", "grading_errors",
    "grading_confidence", "grading_attention", "grading_readers", "segmentation_paper", "grading_paper",
]  # fmt: skip

Panels = dict[str, figures.Arrays]


def show_headlines(halves: list[Results]) -> None:
    for results in halves:
        sentences = [
            results.finding(),
            results.reservation(results.headline),
            trained_elsewhere(results.run),
            results.cohort.caveat(),
        ]
        page.card(
            title=results.cohort.title,
            link="evaluation.html" if results.run.trained_on else f"{results.half}.html",
            value=number(results.headline.value),
            meaning=f"{results.score} on {results.cohort.source}",
            text=" ".join(filter(None, sentences)),
        )


def show_picture(halves: list[Results]) -> None:
    """The chosen models at work on test scans or, where scans are not shown, every model's score."""
    shown = [results for results in halves if results.run.shows_scans(results.half)]
    rows = [_outlines(each) if isinstance(each, SegmentationResults) else _grades(each) for each in shown]
    if panels := {title: panel for row, _ in rows for title, panel in row.items()}:
        page.figure(figures.scans(panels, most_columns=3), " ".join(caption for row, caption in rows if row))
    else:
        credits = dict.fromkeys(results.cohort.credit for results in halves)
        page.figure(_scores(halves), f"Each model's test score, with its 95% interval. {' '.join(credits)}")
    if len(shown) < len(halves):
        page.scans_withheld(halves[0].run)


def _outlines(results: SegmentationResults) -> tuple[Panels, str]:
    return results.outlines(results.best), results.outline_caption(f"The outline by {label(results.best)}")


def _grades(results: Results) -> tuple[Panels, str]:
    """The views of the attention maps, which were picked by rule before they were graded."""
    cases = results.cases(results.best).set_index("case")
    panels: Panels = {
        f"{case}: reference grade {cases['grade'][case]}, model {cases['predicted'][case]}": (
            figures.view_panel(view, "doppler" if "doppler" in view else "grey")
        )
        for case, view in results.run.pictures("grading", "attention").items()
    }
    return panels, (
        f"The grades from {label(results.best)}, for test views picked by rule and not by their result. "
        f"{results.cohort.credit}"
    )


def _scores(halves: list[Results]) -> Figure:
    figure = Figure(figsize=(figures.WIDTH, 1 + 0.35 * max(len(results.models) for results in halves)))
    for axes, results in zip(figure.subplots(1, len(halves), squeeze=False)[0], halves, strict=True):
        for row, model in enumerate(results.models):
            estimate = results.estimate(results.cases(model))
            axes.plot([estimate.low, estimate.high], [row, row], color=colour(model), linewidth=2)
            axes.plot(estimate.value, row, "D", color=colour(model))
        axes.set_yticks(range(len(results.models)), map(label, results.models))
        axes.set(xlabel=f"Test {results.score}", ylim=(len(results.models) - 0.5, -0.5))
        axes.set_title(results.cohort.title, loc="left")
        axes.tick_params(axis="y", length=0)
        axes.locator_params(axis="x", nbins=5)
        axes.spines["left"].set_visible(False)
        axes.grid(axis="x")
    return figure
