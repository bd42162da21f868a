"""Made-up readers for phantom runs, so that the book can show how a reader study is analysed."""

from datetime import UTC, datetime, timedelta

import numpy as np

from synovia.grading.metrics import GRADES
from synovia.grading.readers.key import Answer, coded_readings, has_real_readings
from synovia.grading.readers.lists import case_lists, suggestions
from synovia.runs import PHANTOMS, Run, write_table

NOISE = {"junior": 0.7, "senior": 0.4}  # the standard deviation of a reader's impression, in grades
TRUST = 0.5  # the chance of taking a suggestion of which the model is certain
MEDIAN_SECONDS, SECONDS_SPREAD = 20, 0.4  # of a log-normal, the same with and without help
WASHOUT_DAYS = 28
START = datetime(2000, 1, 1, tzinfo=UTC)

DESCRIPTION = (
    "Each simulated reader sees the reference grade plus normal noise, drawn afresh in each session "
    f"(standard deviation {NOISE['junior']} grades for a junior, {NOISE['senior']} for the senior), and "
    f"gives the nearest grade. With help, {WASHOUT_DAYS} days later, a junior takes the model's grade "
    f"instead, right or wrong, with a chance of {TRUST} times its confidence. Times are drawn around "
    f"{MEDIAN_SECONDS} seconds, alike with and without help."
)


def simulate_readings(run: Run) -> None:
    """Give a phantom run three simulated juniors and a senior, unless people have read it."""
    if run.source("grading") != PHANTOMS or has_real_readings(run):
        return
    reference = run.cases("grading").set_index("case")["grade"].to_dict()
    shown = suggestions(run, run.best_model("grading"))
    lists = case_lists([], [("a", "junior"), ("b", "junior"), ("c", "junior"), ("d", "senior")], shown)
    # By case, since the lists' own order is never the same twice.
    entries = [entry for entries in lists for entry in sorted(entries, key=lambda entry: entry.case)]
    rng = np.random.default_rng(run.study.seed)
    for entry in entries:
        impression = rng.normal(reference[entry.case], NOISE[entry.role])
        grade, chance = int(np.abs(GRADES - impression).argmin()), rng.random()
        if entry.suggestion and chance < TRUST * entry.suggestion.confidence:
            grade = entry.suggestion.grade
        entry.answer = Answer(
            grade=grade,
            seconds=round(MEDIAN_SECONDS * rng.lognormal(sigma=SECONDS_SPREAD), 2),
            read_at=START + timedelta(days=WASHOUT_DAYS if entry.suggestion else 0),
        )
    write_table(coded_readings(entries, simulated=True), run.table_file("grading", "readings"))
