"""The study's key: who was given which case under which token, and what they answered.

It holds names and dates, so the book never reads it. Entries are only ever added or answered, so that
a page stays valid however long a reader keeps it.
"""

from datetime import datetime
from typing import Literal

import pandas as pd
from pydantic import BaseModel, TypeAdapter, ValidationError

from synovia.errors import InputError
from synovia.outputs import atomic
from synovia.runs import Run

Role = Literal["junior", "senior"]
Session = Literal["unassisted", "assisted"]


class Suggestion(BaseModel, frozen=True):
    """What an assisted page shows beside a case."""

    model: str
    grade: int
    confidence: float


class Answer(BaseModel):
    grade: int
    seconds: float
    read_at: datetime


class Entry(BaseModel):
    """One case on one page."""

    token: str
    name: str
    reader: str  # the code that stands for the name, such as "Junior 1"
    role: Role
    session: Session
    case: str
    suggestion: Suggestion | None = None
    answer: Answer | None = None


_ENTRIES = TypeAdapter(list[Entry])


def read_key(run: Run) -> list[Entry]:
    path = run.reader_key
    if not path.exists() and not has_real_readings(run):
        return []
    try:
        return _ENTRIES.validate_json(path.read_bytes())
    except (OSError, ValidationError):
        raise InputError(
            f"{path} is missing or damaged, and it alone links the reading pages to their cases. "
            "Restore it from a backup."
        ) from None


def write_key(run: Run, entries: list[Entry]) -> None:
    with atomic(run.reader_key) as partial:
        partial.write_bytes(_ENTRIES.dump_json(entries, indent=1, exclude_none=True))


def has_real_readings(run: Run) -> bool:
    readings = run.table("grading", "readings")
    return readings is not None and not readings["simulated"].all()


def assisting_model(entries: list[Entry]) -> str | None:
    """The model that readers have been helped by, once the first assisted reading is in."""
    return next((entry.suggestion.model for entry in entries if entry.suggestion and entry.answer), None)


def coded_readings(entries: list[Entry], *, simulated: bool) -> pd.DataFrame:
    """The answered entries as the book reads them: no names, and days counted from the first reading."""
    rows = [
        entry.model_dump(include={"reader", "role", "session", "case"})
        | {"given": entry.answer.grade, "seconds": entry.answer.seconds, "day": entry.answer.read_at}
        | (entry.suggestion.model_dump() if entry.suggestion else dict.fromkeys(Suggestion.model_fields))
        for entry in entries
        if entry.answer
    ]
    table = pd.DataFrame(rows).rename(columns={"grade": "suggested"}).astype({"suggested": "Int64"})
    moments = pd.to_datetime(table["day"], utc=True)
    return table.assign(day=(moments - moments.min()) / pd.Timedelta(days=1), simulated=simulated)
