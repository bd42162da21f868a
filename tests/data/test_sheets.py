import csv
import tracemalloc
import zipfile
from datetime import datetime

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from synovia.data import sheets
from synovia.data.sheets import read_sheet, write_sheet
from synovia.errors import InputError

IDS = ["007", "07", "7", "NA"]
CLEAN = "patient,grade\n007,0\n07,1\n7,2\nNA,3\n"


def read(tmp_path, text, encoding="utf-8", **options):
    path = tmp_path / "sheet.csv"
    path.write_bytes(text.encode(encoding))
    return read_sheet(path, required=["patient", "grade"], **options)


def workbook(tmp_path, **tabs):
    book = Workbook()
    for title, rows in tabs.items():
        tab = book.create_sheet(title)
        for row in rows:
            tab.append(row)
    return book, tmp_path / "sheet.XLSX"


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "top", ["", "\ufeff", "Wrist study; 2024, final\n\n", '"Grades, final"\n', "sep=;\n"]
)
def test_the_way_a_sheet_is_saved_changes_nothing(tmp_path, separator, line_end, top):
    sheet = read(tmp_path, (top + CLEAN.replace(",", separator)).replace("\n", line_end))
    assert sheet.table.to_dict("list") == {"patient": IDS, "grade": ["0", "1", "2", "3"]}
    assert sheet.table.index[0] == 2 + top.count("\n")


def test_untidy_headings_and_empty_rows(tmp_path):
    text = ' PATIENT ,Grade\xa0,Reader A,Notes,\n\n a ,1,2,"two\nlines",\n,,,,\nb,2,,,\n'
    sheet = read(tmp_path, text, optional=["split", "reader_*"])
    assert sheet.table.to_dict("index") == {
        3: {"patient": "a", "grade": "1", "reader_a": "2"},
        5: {"patient": "b", "grade": "2", "reader_a": ""},
    }
    assert list(sheet.original) == ["PATIENT", "Grade", "Reader A", "Notes"]


def test_a_groups_own_heading_wins_over_ours(tmp_path):
    sheet = read(tmp_path, "patient,Study ID [new],grade\nAnn,S1,2\n", columns={"patient": "study id [new]"})
    assert list(sheet.table.patient) == ["S1"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("patient,grade\n", "no rows"),
        ("patient,grades\na,1\n", "no column is headed 'grade'.*Did you mean 'grades'"),
        ("patient,grade,Grade\na,1,2\n", "2 columns are headed 'grade'"),
        ("patient,grade\na,1\nb,2,0\n", "row 3: found 3 cells"),
        ("patient,grade,note\na,1,\nb,1,\nc,d,1,\n", "row 4: found 4 cells"),
        ("patient,grade,joint\na,1,MCP2\nb,wrist\n", "row 3: found 2 cells"),
        ('patient,grade\na,"1\nb,2\n', "quotation mark"),
    ],
)
def test_a_faulty_sheet_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_a_renamed_optional_column_must_exist(tmp_path):
    with pytest.raises(InputError, match="'cohort'"):
        read(tmp_path, CLEAN, optional=["split"], columns={"split": "Cohort"})


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_refused_with_the_fix(tmp_path, encoding):
    with pytest.raises(InputError, match="CSV UTF-8"):
        read(tmp_path, "patient,grade\nMüller,1\n", encoding)


def test_the_row_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_ROWS", 3)
    with pytest.raises(InputError, match="more than 3 rows"):
        read(tmp_path, CLEAN)


def test_excel_cells_read_as_they_are_shown(tmp_path):
    rows = [["Title"], [], ["Patient", "Grade", "Date"], ["07", 2.0, datetime(2024, 2, 1)], [7, 1], [7, 0.5]]
    book, path = workbook(tmp_path, Notes=[["grade"], ["0 is normal"]], Scans=rows)
    book["Scans"]["A5"].number_format = "000"
    book.save(path)
    table = read_sheet(path, required=["patient", "grade"], optional=["date"]).table
    assert list(table.index) == [4, 5, 6]
    assert table.to_dict("list") == {
        "patient": ["07", "007", "7"],
        "grade": ["2", "1", "0.5"],
        "date": ["2024-02-01", "", ""],
    }


def test_a_table_on_two_tabs_is_not_half_read(tmp_path):
    book, path = workbook(tmp_path, Left=[["patient"], ["a"]], Right=[["patient"], ["b"]])
    book.save(path)
    with pytest.raises(InputError, match="Left, Right"):
        read_sheet(path, required=["patient"])


def test_files_are_found_from_the_sheet_and_every_fault_is_listed(tmp_path):
    (tmp_path / "scans").mkdir()
    (tmp_path / "scans/a.png").touch()
    sheet = read(tmp_path, "patient,grade,grey\na,1,.\\scans\\a.png\nb,1,b.png\nc,1,\n", optional=["grey"])
    problems = []
    assert list(sheet.parse("grey", sheet.file, problems)) == [tmp_path.resolve() / "scans/a.png", None, None]
    assert problems[0].startswith(f"{sheet.path}, row 3: grey is 'b.png', but there is no such file")
    assert "row 4: grey is empty" in problems[1]


def test_written_text_is_no_formula_and_numbers_are_untouched(tmp_path):
    table = pd.DataFrame({"=note": ["=1+1", "@home", "-1+2", "-1.5", "+3", "Müller"], "n": range(-3, 3)})
    write_sheet(table, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    notes, numbers = zip(*csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()), strict=True)
    assert notes == ("'=note", "'=1+1", "'@home", "'-1+2", "-1.5", "+3", "Müller")
    assert numbers[1:] == ("-3", "-2", "-1", "0", "1", "2")


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(st.text('07aé=+-@,;"\t\n ').map(str.strip), min_size=1, max_size=5))
def test_written_cells_read_back_equal(tmp_path_factory, cells):
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    write_sheet(pd.DataFrame([["p", cell, "x", "y"] for cell in cells], columns=["a", "b", "c", "c"]), path)
    assert list(read_sheet(path, required=["a", "b"]).table.b) == cells


def test_whole_numbers_beside_empty_cells_stay_whole(tmp_path):
    write_sheet(pd.DataFrame({"a": ["x", "y"], "grade": [1, None]}, dtype=object), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text("utf-8-sig") == "a,grade\nx,1\ny,\n"


@pytest.fixture
def beside_a_scan(tmp_path):
    (tmp_path / "Scans").mkdir()
    (tmp_path / "Scans/Mu\u0308ller 1.PNG").touch()
    return read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    "text",
    [
        "scans\\müller 1.png",
        '"SCANS\\MÜLLER 1.png"',
        "“Scans/Müller 1.PNG”",
        "scans\\..\\scans\\müller 1.png",
    ],
)
def test_a_path_is_found_as_windows_would_find_it(beside_a_scan, tmp_path, text):
    assert beside_a_scan.file(text).samefile(tmp_path / "Scans/Mu\u0308ller 1.PNG")


@pytest.mark.parametrize("start", ["Q:\\Study", "\\\\.\\Q:\\Study"])
def test_a_drive_of_another_machine_is_refused_with_the_path_to_write(beside_a_scan, start):
    with pytest.raises(ValueError, match=r"is not on this machine.*as in 'scans/müller 1\.png'"):
        beside_a_scan.file(f"{start}\\scans\\müller 1.png")


def test_two_files_that_differ_in_letter_case_are_not_guessed_between(beside_a_scan, tmp_path):
    (tmp_path / "ab.png").touch()
    if (tmp_path / "AB.png").exists():
        pytest.skip("this file system ignores letter case")
    (tmp_path / "AB.png").touch()
    assert beside_a_scan.file("AB.png").name == "AB.png"
    with pytest.raises(ValueError, match=r"'AB\.png' or 'ab\.png'"):
        beside_a_scan.file("Ab.png")


def test_an_accent_is_one_letter_however_it_is_encoded(tmp_path):
    assert list(read(tmp_path, "patient,grade\nMu\u0308ller,1\n").table.patient) == ["Müller"]


@pytest.mark.parametrize(("commas", "message"), [(20_000, "20,002 columns"), (30_000_000, "has a line of")])
def test_a_vast_row_is_refused_before_it_is_held(tmp_path, commas, message):
    (tmp_path / "wide.csv").write_text("patient,grade" + "," * commas + "\na,1\n")
    tracemalloc.start()
    with pytest.raises(InputError, match=message):
        read_sheet(tmp_path / "wide.csv", required=["patient"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000


def test_a_workbooks_empty_range_costs_nothing_and_a_filled_one_is_limited(tmp_path, monkeypatch):
    book, path = workbook(tmp_path, Scans=[["patient"], ["a"], ["b"]])
    book["Scans"]["XFD2"].number_format = book["Scans"]["XFD50000"].number_format = "0.0"
    book.save(path)
    assert read_sheet(path, required=["patient"]).original.shape == (2, 1)

    monkeypatch.setattr(sheets, "MAX_CELLS", 40_000)
    book["Scans"]["XFD2"] = "stray"
    book.save(path)
    with pytest.raises(InputError, match="16,384 columns"):
        read_sheet(path, required=["patient"])

    with zipfile.ZipFile(path) as archive:
        monkeypatch.setattr(sheets, "MAX_BYTES", sum(part.file_size for part in archive.infolist()) - 1)
    with pytest.raises(InputError, match="unpacks to more than"):
        read_sheet(path, required=["patient"])


def test_a_sheet_that_cannot_be_written_is_a_message(tmp_path):
    with pytest.raises(InputError, match="cannot be written to"):
        write_sheet(pd.DataFrame({"grade": [1]}), tmp_path)
