"""A study from start to finish: prepare, train, test, and build the book."""

from collections.abc import Callable
from pathlib import Path

from synovia.grading import prediction as grading
from synovia.grading import showcase
from synovia.grading.cleaning_examples import save_cleaning
from synovia.grading.readers import simulate_readings
from synovia.jobs import train_all
from synovia.preparing import prepare_run
from synovia.progress import console
from synovia.report.book import build_book
from synovia.runs import Run
from synovia.segmentation import prediction as segmentation
from synovia.segmentation.costs import save_costs
from synovia.segmentation.features import save_feature_maps
from synovia.settings import Half, Study

SCORE_TEST_SET = {"segmentation": segmentation.score_test_set, "grading": grading.score_test_set}

Analyses = dict[Half, list[Callable[[Run], None]]]
OF_TEST_CASES: Analyses = {
    "segmentation": [segmentation.save_outlines],
    "grading": [showcase.save_gallery, showcase.save_attention],
}
OF_A_STUDY: Analyses = {
    "segmentation": [*OF_TEST_CASES["segmentation"], save_feature_maps, save_costs],
    "grading": [*OF_TEST_CASES["grading"], save_cleaning, simulate_readings],
}


def train_and_test(study: Study, out: Path) -> Run:
    """Fill the run folder, carrying on from any work that it already holds."""
    console.print("Checking and preparing the data")
    run = prepare_run(study, out)
    console.print(f"Training on the {run.record['hardware']['gpu'] or 'CPU'}")
    train_all(run)
    score_and_analyse(run, OF_A_STUDY)
    return Run(out)


def score_and_analyse(run: Run, analyses: Analyses) -> None:
    """Finish a trained run. Test cases meet a network only here, when every choice has been made."""
    for half in run.study.halves:
        for model in run.study.all_models(half):
            if not run.test_file(half, model).exists():
                console.print(f"Testing {model}")
                SCORE_TEST_SET[half](run, model)
    if not run.record["finished"]:
        console.print("Analysing the models")
        for half in run.study.halves:
            for analyse in analyses[half]:
                analyse(run)
    run.write_record(run.record | {"finished": True})


def run_study(study: Study, out: Path) -> Path:
    """Run ``study`` in the folder ``out`` and return its book's first page."""
    run = train_and_test(study, out)
    console.print("Building the book")
    return build_book(run)
