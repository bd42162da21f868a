"""The chapter of ``synovia evaluate``: trained models on a cohort that is new to them."""

from synovia.report import page
from synovia.report.cohort import Cohort
from synovia.report.grading import performance
from synovia.report.grading.results import GradingResults
from synovia.report.segmentation.results import SegmentationResults
from synovia.runs import PHANTOMS, Run


def trained_elsewhere(run: Run) -> str:
    """Where an evaluation's models come from; nothing for a study of its own."""
    if not run.trained_on:
        return ""
    source = PHANTOMS if run.trained_on == PHANTOMS else f"“{run.trained_on}”"
    origin = f"The models were trained and chosen on {source}. Every case here is a test case."
    half = run.study.halves[0]
    known = run.record[half]["known_patients"]
    if known is None:
        origin += " The patients' ids could not be checked against those in training."
    elif known:
        origin += (
            f" Of the patients' ids, {known:,} also occurred in training: if those are the same people, "
            "the scores are too high."
        )
    if run.trained_on == PHANTOMS and run.source(half) != PHANTOMS:
        return f"{origin} A model that was trained on phantoms is not fit for real scans."
    return origin


def show_scores(results: SegmentationResults | GradingResults) -> None:
    if isinstance(results, SegmentationResults):
        results.show_test_scores("test")
    else:
        page.table(results.test_table(), results.test_caption())
    if len(results.models) > 1:
        results.show_comparison()


def show_cases(results: SegmentationResults | GradingResults) -> None:
    if isinstance(results, SegmentationResults):
        page.say(results.spread())
        results.show_cases()
        results.show_all_outlines()
    else:
        page.say(results.errors())
        performance.show_confusion(results)
        performance.show_roc(results)
        page.say(performance.calibration(results))
        performance.show_calibration(results)


def show_cohort(cohort: Cohort) -> None:
    size, patients = cohort.size(cohort.cases), cohort.patient_table()
    if patients.empty:
        page.left_out("patients' traits", "Add age, sex or diagnosis to the sheet.")
    else:
        page.table(patients, f"The new cohort, by patient: {size}. {cohort.credit}")
    page.table(cohort.trait_table(), f"The new cohort, by {cohort.noun}: {size}. {cohort.credit}")
