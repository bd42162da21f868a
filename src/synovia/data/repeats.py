"""Say what it means that a sheet holds the same scan more than once."""

from dataclasses import dataclass

from synovia.data.cells import parse_grade
from synovia.data.duplicates import Fingerprint, find_repeats
from synovia.data.sheets import Sheet


@dataclass(frozen=True)
class Scan:
    """The scan that one cell of a sheet names."""

    row: int
    column: str
    fingerprint: Fingerprint


def report_repeats(sheet: Sheet, scans: list[Scan], problems: list[str]) -> None:
    """A repeat under another patient joins ``problems``, and one within a patient the sheet's notices."""
    patient = sheet.table["patient"].to_dict()
    grade = sheet.parse("grade", parse_grade, []).dropna().to_dict() if "grade" in sheet.table else {}

    for group in find_repeats([scan.fingerprint for scan in scans]):
        first = scans[group[0]]
        first_of_patient: dict[str, Scan] = {}
        for scan in (scans[position] for position in group):
            own = first_of_patient.setdefault(patient[scan.row], scan)
            if patient[scan.row] != patient[first.row]:
                problems.append(
                    f"{_same(sheet, scan, first)}, under another patient, so it could be both trained and "
                    "tested on. Correct the file or the patient, or delete a row."
                )
            elif scan.row != own.row:
                grades = grade.get(scan.row), grade.get(own.row)
                effect = (
                    "so it counts twice. Correct the file, or delete a row."
                    if grades[0] == grades[1] or None in grades
                    else f"but graded {grades[0]} here and {grades[1]} there. Correct the file or the grade."
                )
                sheet.notices.append(f"{_same(sheet, scan, own)}, for the same patient, {effect}")
            # One frame, saved with and without its colour, is a proper pair. One file twice is a slip.
            elif scan is not own and scan.fingerprint.digests[0] == own.fingerprint.digests[0]:
                sheet.notices.append(
                    f"{sheet.path}, row {scan.row}: {own.column} and {scan.column} are the same picture. "
                    f"Correct one, or leave {scan.column} empty."
                )


def _same(sheet: Sheet, scan: Scan, earlier: Scan) -> str:
    here, there = (f"{each.column} '{sheet.table.at[each.row, each.column]}'" for each in (scan, earlier))
    return f"{sheet.path}, row {scan.row}: the scan is the same as in row {earlier.row} ({here} and {there})"
