from pathlib import Path

import pandas as pd
import pytest

from synovia.data.cells import parse_dates, parse_grade, parse_patient, parse_split, plain_number, spelt_alike
from synovia.data.sheets import Sheet


def dates(*texts):
    table = pd.DataFrame({"date": texts}, index=range(2, len(texts) + 2))
    problems = []
    return list(parse_dates(Sheet(Path("a.csv"), table, table), "date", problems)), problems


@pytest.mark.parametrize("text", ["2", "2.0", "2,0", "2.000e+00", "Grade 2", "GRADE2", "G2"])
def test_spellings_of_a_grade(text):
    assert parse_grade(text) == 2


@pytest.mark.parametrize("text", ["", "4", "-1", "1-2", "2.5", "2?", "20", "NA"])
def test_what_is_not_one_grade_is_refused(text):
    with pytest.raises(ValueError, match="0, 1, 2 or 3"):
        parse_grade(text)


def test_splits():
    words = ["Training set", "VAL", "held-out", "External_Validation", ""]
    assert list(map(parse_split, words)) == ["train", "validation", "test", "external", ""]
    with pytest.raises(ValueError, match="must be train"):
        parse_split("fold 1")


@pytest.mark.parametrize(
    "text",
    [
        "2024-02-01",
        "2024/2/1",
        "20240201",
        "2024-02-01T23:30:00Z",
        "1 Feb 2024",
        "01-Feb-24",
        "February 1st, 2024",
    ],
)
def test_unmistakable_dates(text):
    assert dates(text, "") == ([pd.Timestamp(2024, 2, 1), pd.NaT], [])


def test_one_date_settles_the_order_of_the_whole_column():
    assert dates("01.02.2024", "13.02.2024") == ([pd.Timestamp(2024, 2, 1), pd.Timestamp(2024, 2, 13)], [])
    assert dates("1/2/24", "2/13/24 9:05 AM") == ([pd.Timestamp(2024, 1, 2), pd.Timestamp(2024, 2, 13)], [])


@pytest.mark.parametrize(
    "texts",
    [
        ("03/03/2024", "01/02/2024"),
        ("13/02/2024", "02/14/2024"),
        ("", "2024-02-30"),
        ("", "24-01-31"),
        ("", "45000"),
    ],
)
def test_doubtful_dates_are_problems(texts):
    [problem] = dates(*texts)[1]
    assert problem.startswith(f"a.csv, row 3: date is '{texts[1]}'")


@pytest.mark.parametrize("text", ["#N/A", "#REF!", "####", "1.23457E+11"])
def test_an_id_that_excel_destroyed_is_refused(text):
    with pytest.raises(ValueError, match="Excel"):
        parse_patient(text)


def test_a_trait_is_one_group_however_it_is_typed():
    assert list(spelt_alike(pd.Series(["mcp 2", "MCP2", "MCP2", "", "PIP"]))) == [*["MCP2"] * 3, "", "PIP"]
    assert list(map(plain_number, ["12,5", "1.25E+01", "15.0", "90+", ""])) == [
        "12.5",
        "12.5",
        "15",
        "90+",
        "",
    ]
