import pytest

from synovia.data.headings import ignored_columns
from synovia.data.sheets import read_sheet

OPTIONAL = ["split", "doppler", "mask", "vendor", "date", "age", "sex", "joint", "plane", "reader_*"]


def warnings_for(tmp_path, *headings, **columns):
    path = tmp_path / "sheet.csv"
    path.write_text(",".join(["patient", *headings]) + "\na" + ",x" * len(headings))
    sheet = read_sheet(path, required=["patient"], optional=OPTIONAL, columns=columns)
    return ignored_columns(sheet, OPTIONAL, columns.values())


@pytest.mark.parametrize(
    ("heading", "fix"),
    [
        ("Splt", "{split: Splt}"),
        ("Power Doppler", "{doppler: Power Doppler}"),
        ("Dopler", "{doppler: Dopler}"),
        ("ExamDate", "{date: ExamDate}"),
        ("Manufacturer", "{vendor: Manufacturer}"),
        ("Age (years)", "{age: Age (years)}"),
        ("Reader1 grade", "'reader_'"),
    ],
)
def test_a_near_miss_is_named_with_its_fix(tmp_path, heading, fix):
    [warning] = warnings_for(tmp_path, heading)
    assert f"'{heading}' is ignored" in warning
    assert fix in warning


def test_other_columns_and_those_that_are_read_pass_in_silence(tmp_path):
    assert not warnings_for(
        tmp_path, "Notes", "Date of birth", "Doppler grade", "Stage", "Point", "Side", "Data"
    )
    assert not warnings_for(tmp_path, "doppler", "Doppler gain", "Reader A", "Set", split="Set")
