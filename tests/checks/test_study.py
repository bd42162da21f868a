import re
import shutil

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from PIL import Image

from synovia import InputError, read_image
from synovia.checks import study as checking
from synovia.checks.contact_sheets import write_contact_sheets
from synovia.checks.study import check_study
from synovia.grading import cohort
from synovia.preparing import read_cohorts
from synovia.runs import Layout


@pytest.fixture
def files(example, tmp_path):
    return shutil.copytree(example, tmp_path / "files")


@pytest.fixture
def views(files):
    return pd.read_csv(files / "images.csv", dtype=str, keep_default_na=False)


@pytest.fixture
def read_views(own_study, files, tmp_path):
    def read(views, *changes):
        views.to_csv(files / "images.csv", index=False)
        study = own_study("segmentation=null", "grading.clean=false", *changes, folder=files)
        return read_cohorts(study, Layout(tmp_path))[1]["grading"]

    return read


def test_a_sound_study_gets_sheets_and_an_estimate(own_study, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(checking, "free_bytes", lambda: 10**8)
    check_study(own_study("segmentation.networks=unet3d", "grading.backbones=efficientnet_b0"))
    printed = capsys.readouterr().err
    assert "No problems found" in printed
    assert re.search(r"estimate.*\n +segmentation: 2 training\(s\) in about \d", printed)
    assert "unet3d will probably run out of memory" in printed
    left = sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.*"))
    assert left == [
        f"runs/contact-sheets/{page}.jpg" for page in ("grading-001", "grading-002", "segmentation-001")
    ]


def test_all_problems_come_under_one_count_with_warnings_and_sheets(
    own_study, files, views, tmp_path, capsys
):
    picture = Image.open(files / views["grey"][0])
    picture.resize((400, 300)).save(files / "copy.jpg")
    views.loc[20, "doppler"] = "copy.jpg"
    views.loc[5, "grey"] = "nowhere.png"
    views.loc[6, "grade"] = "4"
    views.loc[[8, 9], "split"] = ["train", "test"]
    views.rename(columns={"vendor": "Vendr"}).to_csv(files / "images.csv", index=False)
    volumes = pd.read_csv(files / "volumes.csv")
    sitk.WriteImage(sitk.ReadImage(files / volumes["image"][0]) // 2, files / "copy.nrrd")
    volumes.loc[11, ["image", "mask"]] = "copy.nrrd", volumes["mask"][0]
    volumes.to_csv(files / "volumes.csv", index=False)

    changes = ["segmentation.networks=unet,unet3d", "grading.backbones=swin", "segmentation.folds=6"]
    with pytest.raises(InputError) as error:
        check_study(own_study(*changes, folder=files), tmp_path / "out")
    expected = [
        "8 problems:",
        "Did you mean 'unet3d'",
        "volumes.csv, row 13: the scan is the same as in row 2",
        "too few",
        "Did you mean 'swin_t'",
        "row 8: grade is '4'",
        "row 7: grey is 'nowhere.png'",
        "row 22: the scan is the same as in row 2 (doppler 'copy.jpg'",
        "is in train (row 10) and test (row 11)",
    ]
    assert all(part in line for part, line in zip(expected, str(error.value).splitlines(), strict=True))
    assert "'Vendr' is ignored" in capsys.readouterr().err
    assert len(list((tmp_path / "out").iterdir())) == 3


def test_repeats_within_a_patient_are_warnings(read_views, views):
    views.loc[[0, 1, 2], ["grey", "mask"]] = views["grey"][0], ""
    views.loc[[0, 1, 2], "grade"] = ["1", "G1", "3"]
    views.loc[4, "doppler"] = views["grey"][4]
    notices = "\n".join(read_views(views, "grading.metadata=crp")[1]["notices"])
    assert re.search("row 3: the scan is the same as in row 2 .* counts twice", notices)
    assert re.search("row 4: the scan is the same as in row 2 .* graded 3 here and 1 there", notices)
    assert "row 6: grey and doppler are the same picture" in notices
    assert "'metadata' names 'crp'" in notices


def test_only_development_grades_can_raise_a_giveaway(read_views, views):
    number = pd.factorize(views["patient"])[0]
    views = views.assign(patient=views.index, grade=views.index % 2, doppler="")
    views["vendor"] = np.where(number < 9, views["grade"].map({0: "A", 1: "B"}), "C")
    for tested, warned in (number >= 9, True), (number < 9, False):
        notices = read_views(views.assign(split=np.where(tested, "test", "train")))[1]["notices"]
        assert any("gives the grade away" in notice for notice in notices) == warned


def test_bad_grades_are_not_also_too_few_patients(read_views, views):
    with pytest.raises(InputError, match=r"^48 problems:(\n.*){5}\n- 43 more like these, in rows 7-49\.$"):
        read_views(views.assign(grade="mild"))


def test_a_picture_is_decoded_once_however_often_the_sheet_is_read(read_views, views, monkeypatch):
    decoded = []
    monkeypatch.setattr(cohort, "read_image", lambda path: decoded.append(path) or read_image(path))
    pd.testing.assert_frame_equal(read_views(views)[0], read_views(views)[0])
    assert len(decoded) == (views[["grey", "doppler"]] != "").sum(axis=None)


def test_a_scan_too_large_for_memory_hides_no_other_problem(read_views, views, monkeypatch):
    def run_out(path):
        raise MemoryError("no room")

    monkeypatch.setattr(cohort, "read_image", run_out)
    views.loc[0, "grade"] = "4"
    with pytest.raises(InputError, match=r"(?s)grade is '4'.*row 2: .*could not be finished.*no room"):
        read_views(views)


def test_contact_sheets_replace_only_their_own_kind(read_views, views, tmp_path):
    cases, folder = read_views(views)[0], tmp_path / "out"
    first, second = write_contact_sheets("grading", cases, Layout(tmp_path), folder)
    Image.new("RGB", (9, 9)).save(folder / "grading-003.jpg")
    assert write_contact_sheets("grading", cases[:3], Layout(tmp_path), folder) == [first]
    assert sorted(folder.iterdir()) == [first, folder / "grading-003.jpg"]

    second.write_text("mine")
    with pytest.raises(InputError, match="is not a contact sheet"):
        write_contact_sheets("grading", cases, Layout(tmp_path), folder)
    assert second.read_text() == "mine"
