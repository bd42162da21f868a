import shutil

import pandas as pd
import pytest
import SimpleITK as sitk

from synovia import InputError
from synovia.preparing import prepare_run
from synovia.report.provenance import settings_table


@pytest.fixture
def files(example, tmp_path):
    return shutil.copytree(example, tmp_path / "files")


def edit(path, change):
    sheet = pd.read_csv(path, dtype=str, keep_default_na=False)
    change(sheet)
    sheet.to_csv(path, index=False)
    return sheet


def test_every_problem_is_reported_at_once_with_its_row(own_study, files, tmp_path):
    def spoil_views(sheet):
        sheet.loc[0, "grade"] = "5"
        sheet.loc[1, "grey"] = "nowhere.png"
        sheet.loc[2, "patient"] = sheet.loc[2, "patient"].swapcase()
        sheet.loc[20, "grey"] = sheet.loc[10, "grey"]
        sheet.loc[30, "patient"] = ""

    edit(files / "images.csv", spoil_views)
    volumes = pd.read_csv(files / "volumes.csv")
    (files / volumes["image"][0]).write_text("not a scan")
    mask = sitk.ReadImage(files / volumes["mask"][1])
    for frame in range(8):
        mask[:, :, frame : frame + 1] = frame % 2
    sitk.WriteImage(mask, files / volumes["mask"][1])

    with pytest.raises(InputError) as error:
        prepare_run(own_study("segmentation.densify=false", folder=files), tmp_path / "run")
    for expected in (
        "row 2: grade is '5'",
        "row 3: grey is 'nowhere.png'",
        "differ only in letter case",
        "row 22: the scan is the same as in row 12",
        "row 32: patient is empty",
        "volumes.csv, row 2:",
        "outlined in only 4 separate frame(s) of 8",
    ):
        assert expected in str(error.value)


def test_own_headings_and_ids_reach_the_key_but_not_the_books_table(own_study, files, tmp_path):
    def rename(sheet):
        sheet["Study ID"] = "secret-" + sheet.pop("patient")
        del sheet["source"]

    edit(files / "images.csv", rename)
    changes = ["segmentation=null", "grading.columns.patient=Study ID", "grading.dataset=our clinic"]
    run = prepare_run(own_study(*changes, folder=files), tmp_path / "run")
    assert (run.source("grading"), run.shows_scans("grading")) == ("our clinic", False)
    assert "secret" in run.splits_file("grading").read_text()
    assert "secret" not in run.cases_file("grading").read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("segmentation.networks=unet", "Did you mean 'unet3d'"),
        ("grading.backbones=swin", "Did you mean 'swin_t'"),
        ("grading.columns.splt=Set", "Did you mean 'split'"),
    ],
)
def test_a_mistyped_name_is_refused_before_training(own_study, tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        prepare_run(own_study(change), tmp_path)


def test_a_folder_with_other_files_is_left_alone(own_study, tmp_path):
    (tmp_path / "thesis.docx").touch()
    with pytest.raises(InputError, match="not a run"):
        prepare_run(own_study(), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.docx"]


def test_the_book_lists_no_share_that_the_sheets_split_overrode(own_study, files, tmp_path):
    edit(files / "images.csv", lambda sheet: sheet.insert(0, "Split", ["Test"] + [""] * (len(sheet) - 1)))
    run = prepare_run(own_study("segmentation=null", folder=files), tmp_path / "run")
    listed = set(settings_table(run, "grading").to_numpy().ravel())
    assert "from the sheet" in listed
    assert not listed & {"test_share", "external_share"}
