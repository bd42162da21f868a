"""A study from start to finish: prepare, train, test, and build the book."""

from collections.abc import Callable, Sequence
from pathlib import Path

from synovia.data.cohorts import refuse_changed_files
from synovia.errors import JobError
from synovia.grading import prediction as grading
from synovia.grading import showcase
from synovia.grading.cleaning_examples import save_cleaning
from synovia.grading.readers import simulate_readings
from synovia.jobs import train_all
from synovia.locks import directing, is_training, waiting_for
from synovia.outputs import remove_leftovers
from synovia.preparing import claim_folder, prepare_run
from synovia.progress import console
from synovia.report.book import build_book
from synovia.resources import explaining_exhaustion
from synovia.runs import Layout, Run
from synovia.segmentation import prediction as segmentation
from synovia.segmentation.costs import save_costs
from synovia.segmentation.explorer_frames import save_explorer_frames
from synovia.segmentation.features import save_feature_maps
from synovia.settings import Half, Study

SCORE_TEST_SET = {"segmentation": segmentation.score_test_set, "grading": grading.score_test_set}

Analyses = dict[Half, list[Callable[[Run], None]]]
OF_TEST_CASES: Analyses = {
    "segmentation": [segmentation.save_outlines],
    "grading": [showcase.save_gallery, showcase.save_attention],
}
OF_A_STUDY: Analyses = {
    "segmentation": [*OF_TEST_CASES["segmentation"], save_feature_maps, save_explorer_frames, save_costs],
    "grading": [*OF_TEST_CASES["grading"], save_cleaning, simulate_readings],
}


def run_study(study: Study, out: Path, slurm: Sequence[str] = ()) -> Path:
    """Run ``study`` in the folder ``out`` and return its book's first page."""
    with explaining_exhaustion(out), directing(claim_folder(out)):
        run = _prepare(study, out)
        try:
            train_all(run, slurm)
        except JobError:
            _build_unfinished_book(Run(out))
            raise
        score_and_analyse(Run(out), OF_A_STUDY)
        console.print("Building the book")
        return build_book(Run(out))


def train_and_test(study: Study, out: Path, slurm: Sequence[str] = ()) -> Run:
    """``run_study`` without the book."""
    with directing(claim_folder(out)):
        train_all(_prepare(study, out), slurm)
        score_and_analyse(Run(out), OF_A_STUDY)
    return Run(out)


def score_and_analyse(run: Run, analyses: Analyses) -> None:
    """Finish a trained run. Test cases meet a network only here, when every choice has been made."""
    if run.study.segmentation and not run.record.get("finished"):
        refuse_changed_files(run, "segmentation")  # grading scores the prepared views alone
    for half in run.study.halves:
        for model in run.study.all_models(half):
            if not run.test_file(half, model).exists():
                console.print(f"Testing {model}")
                SCORE_TEST_SET[half](run, model)
    analysed = list(run.record.get("analysed", []))
    for half in run.study.halves:
        if half not in analysed:
            console.print(f"Analysing the {half} models")
            for analyse in analyses[half]:
                analyse(run)
            analysed.append(half)
            run.write_record(run.record | {"analysed": analysed})
    run.write_record(run.record | {"analysed": analysed, "finished": True})


def _prepare(study: Study, out: Path) -> Run:
    layout = Layout(out)
    with waiting_for(layout.record_lock, "preparing the run"):
        if not is_training(layout):  # jobs can outlive the command that started them
            remove_leftovers(layout.path)
            remove_leftovers(layout.path, ".book-*")
    console.print("Checking and preparing the data")
    return prepare_run(study, out)


def _build_unfinished_book(run: Run) -> None:
    """The jobs' failure is the news, so a failure of the book must not take its place."""
    console.print("Building a book that says what is missing")
    try:
        print(build_book(run))
    except (JobError, OSError):
        console.print("Warning: that book could not be built either.")
