import numpy as np
import pytest
from PIL import Image

from synovia.data.cohorts import hash_file
from synovia.data.folders import holds_cases, list_cases, name_key

FRAME = np.zeros((4, 5), np.uint8)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["1.png", "2.png", "notes.txt", "thumbnails/1.png"], False),
        (["knee.png", "wrist.png"], True),
        (["1.tif", "2.tif"], True),  # of several pages each
        (["a/1.png", "a/2.png", "b/1.png", "b/2.png"], True),
        (["1.png", "2.png", "3.NII.GZ"], True),
        ([], False),
    ],
)
def test_pictures_are_frames_if_only_their_numbers_differ(tmp_path, names, expected):
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        page = Image.fromarray(FRAME)
        if name.endswith(".tif"):
            page.save(tmp_path / name, save_all=True, append_images=[page])
        else:
            page.save(tmp_path / name, "PNG")
    assert holds_cases(tmp_path) == expected


@pytest.mark.parametrize(
    ("pixels", "series", "expected"),
    [
        (FRAME, "11", False),
        (FRAME, "12", True),
        (np.stack([FRAME] * 2), "11", True),
        (np.stack([FRAME] * 2), "1", False),
    ],
)
def test_dicom_files_are_frames_if_they_are_single_and_of_one_series(
    tmp_path, save_dicom, pixels, series, expected
):
    for number, last in enumerate(series):
        save_dicom(tmp_path / f"IM{number}", pixels, SeriesInstanceUID=f"1.2.{last}")
    assert holds_cases(tmp_path) == expected


def test_what_is_no_case_is_passed_over(tmp_path):
    for name in [
        "a.nii.gz",
        "a.overlay.png",
        "a.seg.dcm",
        "b.seg.dcm",
        "c.mhd",
        "c.raw",
        "._a.nii.gz",
        "a.csv",
    ]:
        (tmp_path / name).touch()
    assert [path.name for path in list_cases(tmp_path)] == ["a.nii.gz", "b.seg.dcm", "c.mhd"]


def test_names_match_across_formats_case_and_systems():
    assert name_key("x/\u00c9a.seg.nrrd") == name_key("e\u0301A.NII.GZ")
    assert name_key("007.nii") != name_key("7.nii")


def test_a_folder_of_frames_counts_by_the_frames_and_their_order_alone(tmp_path):
    def sweep(folder, names):
        (tmp_path / folder).mkdir()
        for level, name in enumerate(names):
            Image.fromarray(FRAME + level).save(tmp_path / folder / name)
        return tmp_path / folder

    first, renamed = sweep("a", ["Smith 1.png", "Smith 2.png"]), sweep("b", ["9.png", "10.png"])
    for litter in (".DS_Store", "Thumbs.db", "notes.txt"):
        (renamed / litter).write_text("not a frame")
    assert hash_file(first) == hash_file(renamed) != hash_file(sweep("c", ["2.png", "1.png"]))
