"""The first page of an unfinished study: what is done and what is missing, and no score."""

from itertools import groupby

import pandas as pd

from synovia.report import page
from synovia.report.style import HALF_TITLES, counted, label
from synovia.runs import Run
from synovia.status import job_statuses, remaining_steps

STATES = ["done", "running", "failed", "waiting"]


def show(run: Run) -> None:
    jobs, steps = job_statuses(run), remaining_steps(run)
    done = sum(job.state == "done" for job in jobs)
    page.answer(
        f"This study is unfinished, with {done:,} of {counted(len(jobs), 'training')} done.",
        f"Besides training, it has still to {'; '.join(steps)}." if steps else "",
    )
    rows = []
    for (half, model), group in groupby(jobs, lambda job: (job.half, job.model)):
        folds = list(group)
        cells = (", ".join(str(job.fold) for job in folds if job.state == state) or "–" for state in STATES)
        rows.append([HALF_TITLES[half], label(model), *cells])
    page.table(
        pd.DataFrame(rows, columns=["Half", "Model", *map(str.capitalize, STATES)]),
        "Each model's folds, by their state when this book was built.",
    )
