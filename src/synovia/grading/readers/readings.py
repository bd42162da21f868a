"""Take in the files that the reading pages saved."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from synovia.data.cells import parse_grade
from synovia.data.sheets import read_sheet
from synovia.errors import InputError, raise_problems
from synovia.grading.readers.key import Answer, Entry, assisting_model, coded_readings, read_key, write_key
from synovia.grading.readers.lists import plain_name
from synovia.runs import Run, write_table

COLUMNS = ["reader", "session", "case", "grade", "seconds", "read_at"]
SHEET_SUFFIXES = {".csv", ".tsv", ".xlsx"}
SAVE_AGAIN = "Restore the cell, or save the file from the reading page again."


def add_readings(run: Run, files: Sequence[Path]) -> pd.DataFrame:
    """Add the readings in ``files``, or in folders of them, to the run, and return all that it now has.

    Either every file is taken or none is. A reading that the run has already is counted once.
    """
    run.require("grading")
    key = read_key(run)
    if not key:
        raise InputError(
            f"{run.path} has no reading pages, so no readings can belong to it. "
            "Name the run that 'synovia readers' was given."
        )
    by_token = {entry.token: entry for entry in key}
    model = assisting_model(key)
    known = {
        (entry.reader, entry.session, entry.case): (entry.answer, "a file that was added earlier")
        for entry in key
        if entry.answer
    }
    problems: list[str] = []
    for path in _sheets(files):
        for place, entry, answer in _rows(path, by_token, problems):
            if entry.suggestion and entry.suggestion.model != (model := model or entry.suggestion.model):
                problems.append(
                    f"{place}: this page showed the grades of {entry.suggestion.model}, but other readings "
                    f"were helped by {model}. One study has one model: leave out the files of one of them."
                )
                break
            first, origin = known.setdefault((entry.reader, entry.session, entry.case), (answer, place))
            if first is answer:
                entry.answer = answer
            elif first.grade != answer.grade:
                problems.append(
                    f"{place}: grade is {answer.grade}, but the same reading has grade {first.grade} in "
                    f"{origin}. Delete the row that should not count; a reading once added stays."
                )
    raise_problems(problems)
    write_key(run, key)
    readings = coded_readings(key, simulated=False)
    write_table(readings, run.table_file("grading", "readings"))
    return readings


def _sheets(files: Sequence[Path]) -> list[Path]:
    if not files:
        raise InputError("No file is named. Give the files that the reading pages saved, or their folder.")
    sheets = []
    for path in files:
        found = sorted(filter(_is_sheet, path.rglob("*"))) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path} holds no CSV or Excel file. Put the readers' saved files in it.")
        sheets += found
    return sheets


def _is_sheet(path: Path) -> bool:
    """Excel and macOS leave files of their own beside a sheet, under its suffix."""
    return path.suffix.lower() in SHEET_SUFFIXES and not path.name.startswith(("~$", "."))


def _rows(path: Path, by_token: dict[str, Entry], problems: list[str]) -> Iterator[tuple[str, Entry, Answer]]:
    """Yield where each sound row is, the entry that it answers, and its answer."""
    sheet = read_sheet(path, required=[], optional=COLUMNS)
    if missing := [column for column in COLUMNS if column not in sheet.table]:
        problems.append(
            f"{path} has no column headed {', '.join(missing)}. "
            "Give only the files that the reading pages saved, with their headings as they were."
        )
        return
    tokens = sheet.table["case"].str.lower()
    if not tokens.isin(by_token).any():
        problems.append(
            f"{path}, row {tokens.index[0]} and on: these cases are on no reading page of this run. "
            "Leave the file out, or name the run that its page was written from."
        )
        return
    parsers = {"grade": parse_grade, "seconds": _parse_seconds, "read_at": _parse_moment}
    cells = pd.DataFrame({name: sheet.parse(name, parser, problems) for name, parser in parsers.items()})
    for row, text in sheet.table.iterrows():
        place, entry = f"{path}, row {row}", by_token.get(tokens[row])
        if not entry:
            problems.append(f"{place}: case '{text['case']}' is on no reading page of this run. {SAVE_AGAIN}")
        elif (plain_name(text["reader"]), text["session"].lower()) != (plain_name(entry.name), entry.session):
            problems.append(
                f"{place}: reader and session are '{text['reader']}' and '{text['session']}', but the case "
                f"is from the {entry.session} page of '{entry.name}'. {SAVE_AGAIN}"
            )
        elif cells.loc[row].notna().all():
            yield place, entry, Answer(**cells.loc[row].to_dict())


def _parse_seconds(text: str) -> float:
    # The page writes two decimals, so 1.234 or 1,234 has been regrouped and could mean either.
    if not re.fullmatch(r"\d{1,6}([.,](\d{0,2}|\d{4,}))?", text):
        raise ValueError(f"must be a number of seconds, such as 12.5. {SAVE_AGAIN}")
    return float(text.replace(",", "."))


def _parse_moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"must be a time written as 2026-03-31T14:05:00Z. {SAVE_AGAIN}") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
