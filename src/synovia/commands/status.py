"""The command that shows how far a run has come."""

from collections import Counter
from dataclasses import replace
from itertools import groupby
from shutil import which
from textwrap import indent

from synovia.commands.options import RunFolder


def status(run: RunFolder) -> None:
    """Show which trainings are done, running, failed and waiting."""
    from synovia.locks import is_held
    from synovia.runs import Run
    from synovia.status import job_statuses, remaining_steps

    found = Run(run)
    jobs = job_statuses(found)
    if which("squeue"):  # only then, since papermill and submitit are slow to import
        from synovia.jobs.slurm import queued

        queue = queued(found)
        for position, job in enumerate(jobs):
            if job.state == "waiting" and (entry := queue.get((job.half, job.model, job.fold))):
                jobs[position] = replace(job, detail=f"{entry.state.lower()} on Slurm ({entry.reason})")
    width = max(len(job.model) for job in jobs)
    for half, of_half in groupby(jobs, lambda job: job.half):
        print(half)
        for (model, state, detail), alike in groupby(of_half, lambda job: (job.model, job.state, job.detail)):
            folds = [job.fold for job in alike]
            numbers = f"fold {folds[0]}" if len(folds) == 1 else f"folds {folds[0]}-{folds[-1]}"
            start = f"  {model:{width}}  {numbers:11}  {state:7}  "
            print((start + indent(detail, " " * len(start)).lstrip()).rstrip())

    counts = Counter(job.state for job in jobs)
    print(f"{len(jobs)} training(s): {', '.join(f'{count} {state}' for state, count in counts.items())}.")
    if steps := remaining_steps(found):
        print(f"Still to do: {'; '.join(steps)}.")
    if is_held(found.director_lock):
        print("A command is at work in this folder.")
    elif found.record.get("finished") and (found.book / "index.html").exists():
        print(f"Finished. The book is {found.book / 'index.html'}")
    else:
        print("To carry on, repeat the 'synovia run' command.")
