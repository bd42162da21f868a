"""Tables as people save them: CSV, TSV and Excel, with every cell kept as text."""

import csv
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import pandas as pd

from synovia.data.reading import reading
from synovia.errors import InputError, raise_problems, suggest

MAX_ROWS = 200_000
_HEADER_SEARCH_ROWS = 50
_FORMULA_START = r"[=+\-@\t\r]"
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?%?", re.IGNORECASE)
_PADDING = re.compile(r"^[\s\u200b\ufeff]+|[\s\u200b\ufeff]+$")

Row = tuple[int, list[str]]  # the row's number as a spreadsheet shows it, and its cells


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table of text cells, "" where empty, indexed by spreadsheet row number."""

    path: Path
    table: pd.DataFrame  # the columns that were asked for, under our names
    original: pd.DataFrame  # every column, under the user's headings

    def parse(self, column: str, parser: Callable[[str], object], problems: list[str]) -> pd.Series:
        """Parse a column. A cell whose parser raises ValueError becomes None and joins ``problems``."""
        values = []
        for row, text in self.table[column].items():
            try:
                values.append(parser(text))
            except ValueError as error:
                shown = f"'{text}'" if text else "empty"
                problems.append(f"{self.path}, row {row}: {column} is {shown}, but {error}")
                values.append(None)
        dtype = object if any(value is None for value in values) else None
        return pd.Series(values, index=self.table.index, name=column, dtype=dtype)

    def file(self, text: str) -> Path:
        """Find the file or folder that a cell names, relative to the sheet."""
        name = text.strip('"').replace("\\", "/")  # Windows' "Copy as path" adds the quotes
        if not name:
            raise ValueError("must name a file. Fill in the cell, or delete the row.")
        folder = self.path.parent.resolve()
        path = folder / name
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
            raise ValueError(f"there is no such file. Give its path from the sheet's folder, {folder}.")
        return path.parent.resolve() / path.name


def read_sheet(
    path: Path,
    *,
    required: Sequence[str],
    optional: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
) -> Sheet:
    """Read the table under the first row that holds the wanted headings.

    ``optional`` may hold patterns such as ``reader_*``. ``columns`` maps our name for a column to
    the group's own heading, which must then be in the sheet.
    """
    names = [*required, *optional]
    renamed = {name: own for name, own in (columns or {}).items() if _is_among(name, names)}
    needed = {name: _tidy(renamed.get(name, name)) for name in [*required, *renamed]}
    sought = [*needed.values(), *optional]
    with reading(path, "a CSV, TSV or Excel (.xlsx) sheet"):
        is_workbook = path.suffix.lower() in {".xlsx", ".xlsm"}
        rows = _workbook_rows(path, sought, set(needed.values())) if is_workbook else _text_rows(path, sought)
    if not rows:
        raise InputError(f"{path} is empty. It needs a row of headings: {', '.join(required)}.")

    header = max(rows[:_HEADER_SEARCH_ROWS], key=lambda row: _likeness(row, sought))
    keys = [_tidy(heading) for heading in header[1]]
    wanted = {key: key for key in keys if _is_among(key, optional) and key not in needed.values()} | needed
    _check_headings(path, header, wanted)
    body = [row for row in rows if row[0] > header[0]]
    if not body:
        raise InputError(f"{path} has headings but no rows below them. Add a row for each scan.")
    if not is_workbook:
        _check_row_lengths(path, header, body)

    numbers, records = zip(header, *body, strict=True)
    by_column = dict(enumerate(zip_longest(*records, fillvalue="")))
    cells = pd.DataFrame(by_column, index=pd.Index(numbers, name="row"))
    table = pd.DataFrame({name: cells[keys.index(key)] for name, key in wanted.items()}, index=cells.index)
    used = cells.loc[:, (cells != "").any()]
    return Sheet(path, table.iloc[1:], used.iloc[1:].set_axis(list(used.iloc[0]), axis="columns"))


def write_sheet(table: pd.DataFrame, path: Path) -> None:
    """Write a CSV for Excel. Text that it would run as a formula gets an apostrophe in front."""

    def as_text(cell: object) -> object:
        if isinstance(cell, str) and re.match(_FORMULA_START + ".", cell) and not _NUMBER.fullmatch(cell):
            return f"'{cell}"
        return cell

    def guard(cells: pd.Series) -> pd.Series:
        if pd.api.types.is_numeric_dtype(cells):
            return cells
        return pd.Series(map(as_text, cells), index=cells.index, dtype=object)  # or 1 beside None turns 1.0

    table.apply(guard).rename(columns=as_text).to_csv(path, index=False, encoding="utf-8-sig")


def _tidy(heading: str) -> str:
    return re.sub(r"[\s_-]+", "_", heading.strip().casefold())


def _is_among(name: str, patterns: Iterable[str]) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


def _likeness(row: Row, sought: Sequence[str]) -> tuple[int, int]:
    """Rank a row as the header: by the headings it holds or, if it has none, by its filled cells."""
    found = sum(_is_among(key, sought) for key in set(map(_tidy, row[1])))
    return found, 0 if found else sum(map(bool, row[1]))


def _best_likeness(rows: Iterable[Row], sought: Sequence[str]) -> tuple[int, int]:
    return max((_likeness(row, sought) for row in islice(rows, _HEADER_SEARCH_ROWS)), default=(0, 0))


def _filled_rows(path: Path, records: Iterable[Iterable[str]]) -> Iterator[Row]:
    rows = enumerate(([_PADDING.sub("", cell) for cell in record] for record in records), start=1)
    for count, row in enumerate(row for row in rows if any(row[1])):
        if count > MAX_ROWS:
            raise InputError(f"{path} has more than {MAX_ROWS:,} rows. Split it into smaller sheets.")
        yield row


def _text_rows(path: Path, sought: Sequence[str]) -> list[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:

        def split(separator: str, *, strict: bool = False) -> Iterator[Row]:
            file.seek(0)
            records = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=strict)
            # Take off the apostrophes that write_sheet puts on.
            bare = ([re.sub(f"^'(?={_FORMULA_START})", "", cell) for cell in record] for record in records)
            try:
                yield from _filled_rows(path, bare)
            except csv.Error as error:
                raise InputError(
                    f'{path}, at or above line {records.line_num}: a quotation mark (") is out of place '
                    f"({error}). Remove it, or save the sheet as .xlsx."
                ) from error

        try:
            separator = max(",;\t|", key=lambda separator: _best_likeness(split(separator), sought))
            return list(split(separator, strict=True))
        except UnicodeDecodeError as error:
            raise InputError(
                f"{path} is not UTF-8 text. In Excel, save it as 'CSV UTF-8' or as a workbook (.xlsx)."
            ) from error


def _workbook_rows(path: Path, sought: Sequence[str], needed: set[str]) -> list[Row]:
    from openpyxl import load_workbook  # slow to import, and most sheets are CSV

    def rows_of(tab: Any) -> Iterator[Row]:
        tab.reset_dimensions()  # some programs declare too small a range, which would cut the table short
        return _filled_rows(path, (map(_shown_text, cells) for cells in tab.iter_rows()))

    def holds_table(tab: Any) -> bool:
        return _best_likeness(rows_of(tab), list(needed))[0] == len(needed)

    with closing(load_workbook(path, read_only=True, data_only=True)) as workbook:
        tabs = [tab for tab in workbook.worksheets if tab.sheet_state == "visible"]
        complete = [tab for tab in tabs if holds_table(tab)]
        if needed and len(complete) > 1:
            raise InputError(
                f"{path} has the table's headings on several tabs: {', '.join(t.title for t in complete)}. "
                "Put all the rows on one tab, and hide or delete the others."
            )
        return list(rows_of(max(complete or tabs, key=lambda tab: _best_likeness(rows_of(tab), sought))))


def _shown_text(cell: Any) -> str:
    """An Excel cell as its author sees it, so that the number 7 in the format 000 is the id 007."""
    value = cell.value
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if type(value) in (int, float) and value == int(value):
        return str(int(value)).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)
    return "" if value is None else str(value)


def _check_headings(path: Path, header: Row, wanted: Mapping[str, str]) -> None:
    number, headings = header
    counts = Counter(_tidy(heading) for heading in headings if heading)
    spare = [key for key in counts if key not in wanted.values()]
    problems = []
    for name, key in wanted.items():
        if counts[key] > 1:
            problems.append(f"{path}, row {number}: {counts[key]} columns are headed '{key}'. Keep only one.")
        elif not counts[key]:
            hint = f" {suggest(key, spare)}" if spare else ""
            problems.append(
                f"{path}, row {number}: no column is headed '{key}'. Add or rename one, or give your "
                f"own heading in the study file, as columns: {{{name}: Your heading}}.{hint}"
            )
    raise_problems(problems)


def _check_row_lengths(path: Path, header: Row, body: Sequence[Row]) -> None:
    """A stray or missing separator moves cells under the wrong heading, so it is never padded over."""
    headings = header[1]
    named = max(position for position, heading in enumerate(headings, start=1) if heading)
    usual = Counter(len(cells) for _, cells in body).most_common(1)[0][0]  # may end in a spare separator
    raise_problems(
        [
            f"{path}, row {number}: found {len(cells)} cells under {named} headings. Give the row one "
            "cell for each heading, and put quotation marks around a cell that holds the separator."
            for number, cells in body
            if len(cells) < named or len(cells) not in (len(headings), usual) or any(cells[len(headings) :])
        ]
    )
