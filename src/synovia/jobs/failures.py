"""Say why a job failed and what to do, and decide whether the others are still worth a try."""

import re
from collections import defaultdict
from contextlib import suppress

from synovia.errors import JobError
from synovia.outputs import atomic
from synovia.progress import Job
from synovia.resources import FULL_DISK, advice_for
from synovia.runs import FoldFiles, Run

SKIPPED = "Not tried, since two other folds of the model had failed."
KILLED = (
    "The training was killed, most often for lack of memory. Close other programs, or lower batch_size, "
    "size or width. On Slurm, ask for more mem."
)


def explain(error: str) -> str:
    """Turn an error's name and text into advice. Equal faults get equal words, to be listed once."""
    if ours := re.match("(InputError|JobError): ", error):
        return error[ours.end() :]
    if re.search("(?i)kernel died|oom.kill", error):
        return KILLED
    return advice_for(error) or error


def record_failure(files: FoldFiles, advice: str) -> None:
    with suppress(OSError), atomic(files.failure) as partial:  # the disk may be full
        partial.write_text(advice + "\n", encoding="utf-8")


def read_failure(files: FoldFiles) -> str | None:
    return files.failure.read_text(encoding="utf-8").strip() if files.failure.exists() else None


def is_hopeless(run: Run, job: Job) -> bool:
    """One fold can fail by chance. When two have, the fault lies with the model or its settings."""
    half, model, _ = job
    return sum(run.fold(half, model, fold).failure.exists() for fold in run.study.folds(half, model)) >= 2


def raise_failures(run: Run, failures: dict[Job, str]) -> None:
    """List each fault once, with the jobs that it stopped."""
    if not failures:
        return
    stopped: dict[str, list[Job]] = defaultdict(list)
    for job, advice in failures.items():
        stopped[advice].append(job)
    jobs = run.study.jobs()
    left = sum(not run.fold(*job).is_trained for job in jobs)
    lines = [f"{left} of {len(jobs)} trainings did not finish."]
    for advice, its_jobs in stopped.items():
        lines.append(f"- {_name(its_jobs)}: {advice}")
        if (notebook := run.fold(*its_jobs[0]).notebook).exists():
            lines.append(f"  The traceback is in {notebook}")
    lines.append("Finished trainings are kept. Repeat the command to carry on.")
    if left < len(jobs) and set(stopped) != {FULL_DISK}:
        lines.append(
            "A changed setting retrains every model that uses it; leaving a model out retrains none."
        )
    raise JobError("\n".join(lines))


def _name(jobs: list[Job]) -> str:
    folds = defaultdict(list)
    for _, model, fold in sorted(jobs):
        folds[model].append(str(fold))
    return "; ".join(f"{model} fold {', '.join(numbers)}" for model, numbers in folds.items())
