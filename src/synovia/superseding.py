"""Move results that are out of date aside, and bring back those that fit the study again.

A result belongs to the fingerprint that ``run.json`` gives for its path. The steps keep that true wherever
a process is killed: first move aside, then write the record, then bring back.
"""

import json
import shutil
from collections import defaultdict
from pathlib import Path
from typing import Any

from synovia.environment import describe_environment, installed_packages
from synovia.errors import InputError
from synovia.fingerprints import Result
from synovia.locks import directing, is_training
from synovia.outputs import atomic
from synovia.progress import console
from synovia.runs import Layout, Run
from synovia.settings import Half, Study

UNKNOWN = "unknown"  # the fingerprint of a result that the record does not list
NAMES_LISTED = 6


def adopt_study(run: Run, study: Study, facts: dict[Half, dict[str, Any]], results: list[Result]) -> None:
    """Make ``study`` the folder's own. Only what has the fingerprints of its ``results`` stays in place."""
    record = {"study": study.model_dump(mode="json")} | facts
    recorded = run.record.get("fingerprints", {})
    wanted = {run.name_of(path): result.fingerprint for result in results for path in result.paths}
    if changed := {name.partition("/")[0] for name, _ in wanted.items() - recorded.items()}:
        analysed = [half for half in run.record.get("analysed", []) if half in set(study.halves) - changed]
        state = {"finished": False, "analysed": analysed}
        # A model that the study no longer names stays where it is, under the fingerprint that it had.
        made_from = {"fingerprints": recorded | wanted, "packages": installed_packages()}
        with directing(run):
            if is_training(run):
                raise InputError(
                    f"{run.path} is being trained with other settings or scans, as 'synovia status' shows. "
                    "Let those jobs end or stop them, or choose another --out."
                )
            run.write_record(run.record | state)
            _move_aside(run, results, recorded)
            run.write_record(state | describe_environment() | record | made_from)
    else:
        is_whole = all(run.fold(*job).is_trained for job in study.jobs())
        run.write_record(run.record | record | {"finished": run.record["finished"] and is_whole})
    _bring_back(run, results)


def _move_aside(layout: Layout, results: list[Result], recorded: dict[str, str]) -> None:
    """Clear the paths of ``results`` of whatever has another fingerprint, and say what, why and where."""
    inputs: dict[str, dict[str, Any]] = {}
    if layout.inputs_file.exists():
        inputs = json.loads(layout.inputs_file.read_bytes())
    by_reason, had_readers = defaultdict(list), layout.reader_key.exists()
    for result in results:
        for path in result.paths:
            fingerprint = recorded.get(layout.name_of(path), UNKNOWN)
            if path.exists() and fingerprint != result.fingerprint:
                _move(path, layout.superseded(path, fingerprint))
                by_reason[_reason(inputs.get(fingerprint), result.inputs)].append(result.name)
    with atomic(layout.inputs_file) as partial:
        partial.write_text(json.dumps(inputs | {each.fingerprint: each.inputs for each in results}, indent=1))
    if by_reason:
        console.print(f"Out of date, and moved to {layout.earlier}:")
        for reason, names in by_reason.items():
            console.print(f"  {_listed(names)}: {reason}")
        console.print(
            "  They will be made anew. To have them back, return to the earlier settings and scans."
        )
    if had_readers and not layout.reader_key.exists():
        console.print(
            "Warning: the readers' pages and grades were for other held-out views, and no longer count. "
            f"They cannot be made anew, so keep {layout.earlier}."
        )


def _bring_back(layout: Layout, results: list[Result]) -> None:
    names = []
    for result in results:
        for path in result.paths:
            kept = layout.superseded(path, result.fingerprint)
            if kept.exists() and not path.exists():
                _move(kept, path)
                names.append(result.name)
    if names:
        console.print(f"Brought back from {layout.earlier}, as they fit again: {_listed(names)}")


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.is_dir():  # it has the same fingerprint, and so was made from the same
        shutil.rmtree(target)
    source.replace(target)


def _reason(before: dict[str, Any] | None, now: dict[str, Any]) -> str:
    if before is None:
        return "there is no record of what they were made from"
    changes = []
    for name in sorted(before.keys() | now.keys()):
        was, is_now = (inputs.get(name, "the default") for inputs in (before, now))
        if was != is_now:
            changes.append(
                f"{name} changed" if name.startswith("the ") else f"{name} was {was}, now {is_now}"
            )
    return "; ".join(changes)


def _listed(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - NAMES_LISTED} more" if len(names) > NAMES_LISTED else ""
    return ", ".join(names[:NAMES_LISTED]) + more
