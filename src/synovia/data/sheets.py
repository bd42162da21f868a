"""Tables as people save them: CSV, TSV and Excel, with every cell kept as text."""

import csv
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import Any, TextIO
from zipfile import ZipFile

import pandas as pd

from synovia.checks.listing import raise_folded
from synovia.data.reading import reading
from synovia.errors import InputError, raise_problems, suggest
from synovia.outputs import FORMULA_GUARD, FORMULA_START, atomic, writing

MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 200_000, 16_384, 10_000_000
MAX_BYTES = 500_000_000  # of a workbook, once unpacked
_LONGEST_LINE = 1_000_000
_LAST_EXCEL_ROW = 1_048_576
_HEADER_SEARCH_ROWS = 50
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?%?", re.IGNORECASE)
_PADDING = re.compile(r"^[\s\u200b\ufeff]+|[\s\u200b\ufeff]+$")

Row = tuple[int, list[str]]  # the row's number as a spreadsheet shows it, and its cells


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table of text cells, "" where empty, indexed by spreadsheet row number."""

    path: Path
    table: pd.DataFrame  # the columns that were asked for, under our names
    original: pd.DataFrame  # every column, under the user's headings
    notices: list[str] = field(default_factory=list)  # warnings, to which each check adds its own
    _listings: dict[Path, dict[str, list[str]]] = field(default_factory=dict, repr=False)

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
        """Find the file or folder that a cell names, relative to the sheet, as Windows would."""
        name = re.sub("^[\"'“‘](.*)[\"'”’]$", r"\1", text).replace("\\", "/")  # "Copy as path" adds quotes
        if not name:
            raise ValueError("must name a file. Fill in the cell, or delete the row.")
        folder = self.path.parent.resolve()
        if path := self._find(folder / name):
            return path.parent.resolve() / path.name
        windows = PureWindowsPath(name)
        if windows.drive and not self._find(folder / windows.anchor):
            tails = ("/".join(windows.parts[start:]) for start in range(1, len(windows.parts)))
            example = next((tail for tail in tails if self._find(folder / tail)), windows.name)
            raise ValueError(
                f"{windows.drive} is not on this machine. Copy the files here, and give each path "
                f"from the sheet's folder, {folder}, as in '{example}'."
            )
        raise ValueError(f"there is no such file. Give its path from the sheet's folder, {folder}.")

    def _find(self, path: Path) -> Path | None:
        """``path`` if it exists, or else the one that differs from it only in letter case."""
        if os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
            return path
        parent = self._find(path.parent) if path != path.parent else None
        if parent is None:
            return None
        if os.path.exists(parent / path.name):  # noqa: PTH110
            return parent / path.name
        if parent not in self._listings:  # listed once, or a folder of n files would cost n² steps
            self._listings[parent] = {}
            for entry in parent.glob("*"):
                self._listings[parent].setdefault(caseless(entry.name), []).append(entry.name)
        names = self._listings[parent].get(caseless(path.name), [])
        if len(names) > 1:
            raise ValueError(
                f"it could be {' or '.join(map(repr, sorted(names)))}. Write the name in its own letter case."
            )
        return parent / names[0] if names else None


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
    needed = {name: tidy_heading(renamed.get(name, name)) for name in [*required, *renamed]}
    sought = [*needed.values(), *optional]
    with reading(path, "a CSV, TSV or Excel (.xlsx) sheet"):
        is_workbook = path.suffix.lower() in {".xlsx", ".xlsm"}
        rows = _workbook_rows(path, sought, set(needed.values())) if is_workbook else _text_rows(path, sought)
    if not rows:
        raise InputError(
            f"{path} is empty. It needs a row of headings, such as {', '.join(required or optional)}."
        )

    header = max(rows[:_HEADER_SEARCH_ROWS], key=lambda row: _likeness(row, sought))
    keys = [tidy_heading(heading) for heading in header[1]]
    wanted = {key: key for key in keys if _is_among(key, optional) and key not in needed.values()} | needed
    _check_headings(path, header, wanted)
    body = [row for row in rows if row[0] > header[0]]
    if not body:
        raise InputError(f"{path} has headings but no rows below them. Add a row for each scan.")
    if not is_workbook:
        _check_row_lengths(path, header, body)

    numbers, records = zip(header, *body, strict=True)
    width = max(map(len, records))
    padded = [record + [""] * (width - len(record)) for record in records]
    cells = pd.DataFrame(padded, index=pd.Index(numbers, name="row"))
    table = pd.DataFrame({name: cells[keys.index(key)] for name, key in wanted.items()}, index=cells.index)
    used = cells.loc[:, (cells != "").any()]
    return Sheet(path, table.iloc[1:], used.iloc[1:].set_axis(list(used.iloc[0]), axis="columns"))


def write_sheet(table: pd.DataFrame, path: Path) -> None:
    """Write a CSV for Excel. Text that it would run as a formula gets an apostrophe in front."""

    def as_text(cell: object) -> object:
        if isinstance(cell, str) and re.match(FORMULA_START + ".", cell) and not _NUMBER.fullmatch(cell):
            return f"'{cell}"
        return cell

    def guard(cells: pd.Series) -> pd.Series:
        if pd.api.types.is_numeric_dtype(cells):
            return cells
        return pd.Series(map(as_text, cells), index=cells.index, dtype=object)  # or 1 beside None turns 1.0

    with writing(path), atomic(path) as unfinished:
        table.apply(guard).rename(columns=as_text).to_csv(unfinished, index=False, encoding="utf-8-sig")


def caseless(text: str) -> str:
    """Equal for texts that differ only in letter case, or in how an accent is encoded."""
    return unicodedata.normalize("NFKC", text).casefold()


def tidy_heading(heading: str) -> str:
    """A heading as Synovia names its columns: 'Frequency MHz' is frequency_mhz."""
    return re.sub(r"[\s_-]+", "_", heading.strip().casefold())


def _is_among(name: str, patterns: Iterable[str]) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


def _likeness(row: Row, sought: Sequence[str]) -> tuple[int, int]:
    """Rank a row as the header: by the headings it holds or, if it has none, by its filled cells."""
    found = sum(_is_among(key, sought) for key in set(map(tidy_heading, row[1])))
    return found, 0 if found else sum(map(bool, row[1]))


def _best_likeness(rows: Iterable[Row], sought: Sequence[str]) -> tuple[int, int]:
    return max((_likeness(row, sought) for row in islice(rows, _HEADER_SEARCH_ROWS)), default=(0, 0))


def _filled_rows(path: Path, records: Iterable[Sequence[str]]) -> Iterator[Row]:
    """The rows that hold anything. Reading stops at the first one beyond a limit."""
    count = widest = 0
    for number, record in enumerate(records, start=1):
        cells = [cell and unicodedata.normalize("NFC", _PADDING.sub("", cell)) for cell in record]
        if not any(cells):
            continue
        count, widest = count + 1, max(widest, len(cells))
        if count > MAX_ROWS + 1:  # one holds the headings
            raise InputError(f"{path} has more than {MAX_ROWS:,} rows. Split it into smaller sheets.")
        if widest > MAX_COLUMNS or count * widest > MAX_CELLS:
            raise InputError(
                f"{path} has {widest:,} columns, but a sheet may have {MAX_COLUMNS:,} columns and "
                f"{MAX_CELLS:,} cells at most. Copy the columns that are needed to a new sheet."
            )
        yield number, cells


def _lines(path: Path, file: TextIO) -> Iterator[str]:
    file.seek(0)
    for line in iter(partial(file.readline, _LONGEST_LINE), ""):
        if len(line) == _LONGEST_LINE:
            raise InputError(
                f"{path} has a line of {_LONGEST_LINE:,} characters or more. "
                "Copy the columns that are needed to a new sheet."
            )
        yield line


def _text_rows(path: Path, sought: Sequence[str]) -> list[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:

        def split(separator: str, *, strict: bool = False) -> Iterator[Row]:
            records = csv.reader(
                _lines(path, file), delimiter=separator, skipinitialspace=True, strict=strict
            )
            # Take off the apostrophes that write_sheet puts on.
            bare = ([FORMULA_GUARD.sub("", cell) for cell in record] for record in records)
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
        tab.reset_dimensions()  # a declared range can be too small for the table, or vast and empty
        return _filled_rows(path, map(_shown_row, islice(tab.iter_rows(), _LAST_EXCEL_ROW)))

    def holds_table(tab: Any) -> bool:
        return _best_likeness(rows_of(tab), list(needed))[0] == len(needed)

    with ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
            raise InputError(
                f"{path} unpacks to more than {MAX_BYTES:,} bytes. Copy the table alone to a new workbook."
            )
    with closing(load_workbook(path, read_only=True, data_only=True)) as workbook:
        tabs = [tab for tab in workbook.worksheets if tab.sheet_state == "visible"]
        complete = [tab for tab in tabs if holds_table(tab)]
        if needed and len(complete) > 1:
            raise InputError(
                f"{path} has the table's headings on several tabs: {', '.join(t.title for t in complete)}. "
                "Put all the rows on one tab, and hide or delete the others."
            )
        return list(rows_of(max(complete or tabs, key=lambda tab: _best_likeness(rows_of(tab), sought))))


def _shown_row(cells: Sequence[Any]) -> list[str]:
    """Up to the last value: cells that are only formatted can run on to Excel's last column."""
    end = max((position for position, cell in enumerate(cells, start=1) if cell.value is not None), default=0)
    return [_shown_text(cell) for cell in cells[:end]]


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
    counts = Counter(tidy_heading(heading) for heading in headings if heading)
    spare = [heading for heading in headings if heading and tidy_heading(heading) not in wanted.values()]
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
    raise_folded(
        [
            f"{path}, row {number}: found {len(cells)} cells under {named} headings. Give the row one "
            "cell for each heading, and put quotation marks around a cell that holds the separator."
            for number, cells in body
            if len(cells) < named or len(cells) not in (len(headings), usual) or any(cells[len(headings) :])
        ]
    )
