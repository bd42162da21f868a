"""Parsers for a sheet's cells. Each ValueError finishes the sentence "grade is 'x', but ..."."""

import re
from contextlib import suppress
from datetime import datetime
from functools import partial

import pandas as pd

from synovia.data.sheets import Sheet, caseless

_SPLITS = {
    "train": ("train", "training", "tr", "development"),
    "validation": ("validation", "validate", "valid", "val", "tune", "tuning"),
    "test": ("test", "testing", "internal test", "holdout", "hold out", "held out"),
    "external": ("external", "ext", "external test", "external validation"),
    "": ("",),
}
_DAY_FIRST = ("%d %m %Y", "%d %m %y")
_MONTH_FIRST = ("%m %d %Y", "%m %d %y")
_UNMISTAKABLE = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%d%b%Y")
_TIME_OF_DAY = re.compile(r"[T ,]+\d{1,2}:\d\d.*")


def parse_patient(text: str) -> str:
    """Read an id. What Excel has made of one could stand for several patients."""
    if not text:
        raise ValueError("every row needs its patient's id, also where the row above has the same one")
    if re.fullmatch(r"#(N/A|REF!|VALUE!|NAME\?|#+)|\d[.,]\d+E\+\d+", text):
        raise ValueError("that is what Excel leaves of an id. Format the column as text, and enter it again.")
    return text


def plain_number(text: str) -> str:
    """Write 12,50 and 1.25E+01 as 12.5. Other text, such as 90+, stays as it is."""
    with suppress(ValueError):
        return f"{float(text.replace(',', '.')):g}"
    return text


def bare_spelling(text: str) -> str:
    """Equal for texts that differ only in letter case or spaces."""
    return "".join(caseless(text).split())


def spelt_alike(texts: pd.Series) -> pd.Series:
    """Give labels that differ only in letter case or spaces, such as GE and ge, their commonest spelling."""
    counts = texts.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    usual: dict[str, str] = {}
    return texts.map({text: usual.setdefault(bare_spelling(text), text) for text in counts.index})


def parse_grade(text: str) -> int:
    """Read a synovitis grade written as 2, 2.0, 2,0, G2 or Grade 2."""
    match = re.fullmatch(r"(?:grade|g)?\s*0?([0-3])(?:[.,]0+)?(?:e\+00)?", text.strip(), re.IGNORECASE)
    if not match:
        raise ValueError("must be 0, 1, 2 or 3. Correct the cell, or delete the row if it was never graded.")
    return int(match[1])


def parse_split(text: str) -> str:
    """Read a split as train, validation, test or external; "" if the cell is empty."""
    word = re.sub(r"[\s_-]+", " ", text.strip().lower()).removesuffix(" set")
    for split, synonyms in _SPLITS.items():
        if word in synonyms:
            return split
    raise ValueError("must be train, validation, test or external. Correct the cell.")


def parse_dates(sheet: Sheet, column: str, problems: list[str]) -> pd.Series:
    """Read a column of dates, NaT where empty. One order of day and month must fit the whole column."""
    texts = sheet.table[column]
    readings = {text: (_date(text, _DAY_FIRST), _date(text, _MONTH_FIRST)) for text in texts.unique()}
    day_first = sum(bool(by_day and not by_month) for by_day, by_month in readings.values())
    month_first = sum(bool(by_month and not by_day) for by_day, by_month in readings.values())
    doubtful = texts[[readings[text][0] != readings[text][1] for text in texts]]
    if len(doubtful) and not day_first and not month_first:
        problems.append(
            f"{sheet.path}, row {doubtful.index[0]}: {column} is '{doubtful.iloc[0]}', but nothing in the "
            "column shows whether the day or the month comes first. Write the dates as 2024-01-31."
        )
    order = _DAY_FIRST if day_first >= month_first else _MONTH_FIRST
    return pd.to_datetime(sheet.parse(column, partial(_parse_date, order=order), problems))


def _parse_date(text: str, order: tuple[str, ...]) -> datetime | None:
    date = _date(text, order)
    if text and not date:
        raise ValueError(
            "must be a date, in the same order as the rest of the column. Write it as 2024-01-31."
        )
    return date


def _date(text: str, order: tuple[str, ...]) -> datetime | None:
    day = _TIME_OF_DAY.sub("", text)
    if re.fullmatch(r"\d\d-\d\d-\d\d", day):  # the year could be at either end
        return None
    day = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", day)
    words = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", re.sub(r"[\s,./-]+", " ", day)).strip()
    for pattern in (*_UNMISTAKABLE, *order):
        with suppress(ValueError):
            date = datetime.strptime(words, pattern)
            if 1900 <= date.year < 2200:
                return date
    return None
