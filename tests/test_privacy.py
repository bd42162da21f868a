"""A study in which all that is private carries a marker, and whose text would like to be code."""

import ast
import csv
import html
import json
import re
import runpy
import shutil
import sys
import zlib
from base64 import b64decode, b64encode
from contextlib import suppress
from datetime import date
from io import BytesIO
from types import SimpleNamespace
from zipfile import ZIP_DEFLATED, ZipFile

import nibabel
import numpy as np
import pandas as pd
import pydicom
import pytest
from PIL import Image, PngImagePlugin

from synovia.grading.readers import add_readings, write_reading_pages
from synovia.grading.readers.key import read_key
from synovia.pipeline import train_and_test
from synovia.project import PROJECT
from synovia.report.book import build_book
from synovia.runs import Run
from synovia.study import load_study

MARKER = "zqxprivate"
DATES = ["1987-06-15", "19870615", "15/06/1987"]
SCRIPT, FORMULA = "<script>alert(1)</script>", "=1+1"
MARKUP = r"$x^2$ {{ 7*7 }} {doc}`index` \input{a} 5% & _b_"

BOOK_FIXTURES = runpy.run_path(PROJECT / "tests/report/conftest.py")
make_run, read_chapter, shown = (BOOK_FIXTURES[name] for name in ("make_run", "read_chapter", "shown"))


def write_dicom(source, path):
    pixels, scan = np.asarray(Image.open(source)), pydicom.Dataset()
    scan.SOPClassUID = pydicom.uid.UltrasoundImageStorage
    scan.set_pixel_data(pixels, "RGB" if pixels.ndim == 3 else "MONOCHROME2", 8)
    for tag in ("PatientName", "PatientID", "InstitutionName", "OperatorsName", "Manufacturer"):
        setattr(scan, tag, MARKER)
    scan.StudyDate = scan.PatientBirthDate = DATES[1]
    scan.save_as(path, enforce_file_format=True)


def write_nifti(source, path):
    scan = nibabel.load(source)
    scan.header["descrip"] = MARKER
    nibabel.save(scan, path)


def marked_rows(sheet, folder):
    """A sheet's rows, with its files copied under marked names and a note on each patient in every trait."""
    rows = pd.read_csv(sheet, dtype=str).drop(columns="source")
    for column in rows.columns.intersection(["image", "mask", "grey", "doppler"]):
        for row, name in rows[column].dropna().items():
            write, ending = (write_nifti, "nii.gz") if name.endswith(".gz") else (write_dicom, "dcm")
            rows.loc[row, column] = f"{MARKER} scans/{MARKER}-{column}-{row}.{ending}"
            write(sheet.parent / name, folder / rows.loc[row, column])
    rows["patient"] = MARKER + rows["patient"]
    rows["joint"] = np.resize([SCRIPT, FORMULA], len(rows))
    for column in ("diagnosis", "vendor", "plane", "sex", "error_cause", "frequency_mhz", f"{MARKER} notes"):
        rows[column] = "as for " + rows["patient"]
    rows.loc[::2, "plane"] = MARKUP
    rows["date"] = DATES[0]
    return rows.rename(columns=lambda name: re.sub("^patient$|(?<=^reader_)simulated", MARKER, name))


@pytest.fixture(scope="module")
def marked(example, tiny_study, tmp_path_factory):
    folder = tmp_path_factory.mktemp(MARKER)
    (folder / f"{MARKER} scans").mkdir()
    changes = ["segmentation.networks=unet3d", "grading.metadata=joint", "grading.frozen_stages=4"]
    changes += ["grading.backbones=resnet18", "grading.external_share=0"]
    sheets = {half: folder / f"{MARKER}-{half}.xlsx" for half in ("segmentation", "grading")}
    for (half, path), name in zip(sheets.items(), ["volumes.csv", "images.csv"], strict=True):
        with pd.ExcelWriter(path) as workbook:
            marked_rows(example / name, folder).to_excel(workbook, sheet_name=MARKER, index=False)
            for row in workbook.sheets[MARKER].iter_rows():
                for cell in row:
                    cell.data_type = "s"  # as typed after an apostrophe
        settings = {"sheet": str(path), "columns": {"patient": MARKER}, "folds": 1, "epochs": 1}
        changes.append(f"{half}={json.dumps(settings | {'dataset': FORMULA + SCRIPT})}")

    def train(*more):
        return train_and_test(load_study(tiny_study, [*changes, *more]), folder / f"{MARKER}'s {{run}} $a")

    run = train()
    write_reading_pages(run, folder / "pages", juniors=[f"Dr {MARKER}"], seniors=[f"Prof {MARKER}"])
    answers = [
        (entry.name, entry.session, entry.token, index % 4, 12.5, f"{DATES[0]}T10:00:00Z")
        for index, entry in enumerate(read_key(run))
    ]
    columns = ["reader", "session", "case", "grade", "seconds", "read_at"]
    pd.DataFrame(answers, columns=columns).to_csv(folder / f"{MARKER}.csv", index=False)
    add_readings(run, [folder / f"{MARKER}.csv"])
    return SimpleNamespace(folder=folder, sheets=sheets, run=run, train=train)


@pytest.fixture(scope="module")
def book(marked):
    return build_book(marked.run).parent


def unpacked(content):
    """A file's bytes, and whatever lies encoded or compressed within them, as in a PNG or a PDF."""
    yield content
    for encoded in re.findall(rb"base64,\s*([\w+/=\s]+)", content):
        yield from unpacked(b64decode(encoded + b"=="))
    if content.startswith(b"PK\3\4"):
        with ZipFile(BytesIO(content)) as archive:
            for name in archive.namelist():
                yield from unpacked(archive.read(name))
    for start in re.finditer(rb"\x78[\x01\x5e\x9c\xda]", content):
        with suppress(zlib.error):
            yield zlib.decompressobj().decompress(memoryview(content)[start.start() :], 2**20)


def secrets_in(content, secrets):
    parts = [part.lower().replace(b"\0", b"") for part in unpacked(content)]  # UTF-16 without its zeros
    return [secret for secret in secrets if any(secret.lower().encode() in part for part in parts)]


def cells(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [cell for row in csv.reader(file) for cell in row]


def formulas(paths):
    """The cells that a spreadsheet would calculate. A signed number is not one."""
    is_formula = re.compile(r"[=@\t\r].|[+-](?![\d.]+(e[+-]?\d+)?%?$).").match
    return [(path.name, cell) for path in paths for cell in cells(path) if is_formula(cell)]


def test_the_search_finds_a_marker_however_it_is_packed():
    picture, notes, archive = BytesIO(), PngImagePlugin.PngInfo(), BytesIO()
    notes.add_text("Author", MARKER * 3, zip=True)
    Image.new("L", (4, 4)).save(picture, "PNG", pnginfo=notes)
    with ZipFile(archive, "w", ZIP_DEFLATED) as zipped:
        zipped.writestr(
            "page.html", b'<img src="data:image/png;base64,' + b64encode(picture.getvalue()) + b'">'
        )
    for content in (picture.getvalue(), archive.getvalue(), MARKER.upper().encode("utf-16")):
        assert secrets_in(content, [MARKER, "absent"]) == [MARKER]


def test_no_file_of_the_book_holds_a_marker_a_date_or_a_path(marked, book):
    today = date.today()
    secrets = [MARKER, *DATES, f"{today}", f"D:{today:%Y%m%d}", str(marked.folder.parent)]
    secrets += [f"{PROJECT}/", f"{sys.prefix}/lib"]
    files = [path for path in book.rglob("*") if path.is_file()]
    assert {".html", ".js", ".csv", ".tex", ".png", ".pdf"} <= {path.suffix for path in files}
    found = {
        path.name: secrets_in(bytes(path.relative_to(book)) + b"\n" + path.read_bytes(), secrets)
        for path in files
    }
    assert {name: leaks for name, leaks in found.items() if leaks} == {}


def test_the_key_lies_outside_the_book(marked):
    for half in marked.sheets:
        key = pd.read_csv(marked.run.splits_file(half))
        assert key["patient"].str.startswith(MARKER).all()
        assert list(key["case"]) == list(marked.run.cases(half)["case"])
    assert MARKER in marked.run.reader_key.read_text()


def test_the_book_holds_no_scan_and_says_so(book):
    pages = {path.stem: path.read_text("utf-8") for path in book.glob("*.html")}
    assert [name for name, text in pages.items() if re.search("<image|data:image/(png|jpe?g)", text)] == []
    assert [path.name for path in book.rglob("*.pdf") if b"/Subtype /Image" in path.read_bytes()] == []
    for name in ("index", "cohort", "segmentation", "grading_attention", "explore"):
        assert "Scans are not shown" in pages[name]


def test_a_sheet_that_claims_to_hold_phantoms_shows_no_scans(make_run, tmp_path):
    assert make_run(tmp_path / "built in", "segmentation=null").shows_scans("grading")
    copied = make_run(tmp_path / "copied", "segmentation=null", "grading.sheet=copy.csv", source="phantoms")
    assert not copied.shows_scans("grading")


def test_a_lone_patients_age_is_not_given(make_run, read_chapter, tmp_path):
    ages = ["40"] * 24 + ["97"] * 3  # eight development patients, then the one test patient
    run = make_run(tmp_path, "segmentation=null", source="Clinic", test_patients=1, traits={"age": ages})
    assert not re.search(">97( to 97)?<", read_chapter("cohort", run))


def test_sheet_text_stays_text_in_pages(book):
    for path in book.glob("*.html"):
        assert "<script>alert" not in path.read_text("utf-8"), path.name
    cohort = (book / "cohort.html").read_text("utf-8")
    assert {SCRIPT, FORMULA, MARKUP} <= set(map(html.unescape, re.findall("<td[^>]*>([^<]*)</td>", cohort)))


def test_sheet_text_stays_text_in_downloads(book):
    assert formulas(book.rglob("*.csv")) == []
    assert {SCRIPT, f"'{FORMULA}", MARKUP} <= {cell for path in book.rglob("*.csv") for cell in cells(path)}
    latex = "".join(path.read_text("utf-8") for path in book.rglob("*.tex"))
    assert r"5\% \& \_b\_" in latex
    assert [raw for raw in (r"\input", "$x^2$", "{{ 7*7 }}") if raw in latex] == []


def test_notebook_parameters_are_plain_values(marked):
    for job in marked.run.study.jobs():
        notebook = json.loads(marked.run.fold(*job).notebook.read_bytes())
        (cell,) = (each for each in notebook["cells"] if "injected-parameters" in each["metadata"]["tags"])
        values = [ast.literal_eval(line.value) for line in ast.parse("".join(cell["source"])).body]
        assert str(marked.run.path) in values
        assert not {SCRIPT, FORMULA} & set(map(str, values))


def test_sheet_text_stays_text_in_the_spreadsheets_of_commands(marked, command, tmp_path):
    run, scan = marked.run, tmp_path / f"{FORMULA}.nii.gz"
    shutil.copy(run.files("segmentation")["image_file"][0], scan)
    sheet = pd.read_excel(marked.sheets["grading"], nrows=2).assign(joint=FORMULA, **{"@SUM(A1)": "-A1"})
    sheet.to_csv(marked.folder / "new.csv", index=False)
    for arguments in (
        ["segment", run.path, scan, "--out", tmp_path / "outlines"],
        ["grade", run.path, marked.folder / "new.csv", "--out", tmp_path / "grades.csv"],
    ):
        status, printed = command(*arguments)
        assert status == 0, printed
    written = [tmp_path / "outlines/measurements.csv", tmp_path / "grades.csv", run.cases_file("grading")]
    for path in written:
        assert any(cell.startswith(f"'{FORMULA}") for cell in cells(path)), path.name
    assert formulas([*written, *run.path.rglob("*.csv")]) == []
    assert set(run.cases("grading")["joint"]) == {SCRIPT, FORMULA}


def test_no_code_writes_a_spreadsheet_past_the_guard():
    """``write_sheet`` guards users' text. Scores, study codes and phantoms' sheets hold none."""
    writes = re.compile(r"to_csv\((?!\w+=|\))|to_excel|csv\.\w*[wW]riter").search  # to a file
    sources = [path for path in (PROJECT / "src").rglob("*.py") if path.parent.name != "phantom"]
    assert {path.name for path in sources if writes(path.read_text("utf-8"))} == {"sheets.py", "runs.py"}


def test_showing_scans_retrains_nothing_and_reveals_only_pictures(marked, book, read_chapter):
    def results():
        paths = [*marked.run.path.glob("*/*/fold-*/*"), *marked.run.path.glob("*/*/test.csv")]
        return {path: path.stat().st_mtime_ns for path in paths if path.suffix in {".csv", ".safetensors"}}

    before = results()
    run = marked.train("show_scans=true")
    assert before
    assert results() == before
    for chapter in ("cohort", "grading_attention", "explore"):
        text = read_chapter(chapter, Run(run.path))
        assert "data:image/" in text
        assert "Scans are not shown" not in text
        assert secrets_in(text.encode(), [MARKER, *DATES]) == []
