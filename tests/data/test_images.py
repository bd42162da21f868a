from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom.pixels import convert_color_space
from pydicom.uid import RLELossless

from synovia.data import images
from synovia.data.images import read_image
from synovia.errors import InputError

COLOUR = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
GREY = COLOUR[..., 0].copy()
PYDICOM_FILES = Path(pydicom.__file__).parent / "data/test_files"


def region(row_cm, column_cm, **tags):
    units = {"RegionSpatialFormat": 1, "PhysicalUnitsXDirection": 3, "PhysicalUnitsYDirection": 3}
    return units | {"PhysicalDeltaY": row_cm, "PhysicalDeltaX": column_cm} | tags


@pytest.mark.parametrize("name", ["a.png", "a.BMP", "a.tif"])
@pytest.mark.parametrize("pixels", [GREY, COLOUR])
def test_lossless_pictures_read_back_uncalibrated(tmp_path, name, pixels):
    Image.fromarray(pixels).save(tmp_path / name, dpi=(96, 96))
    picture = read_image(tmp_path / name)
    assert np.array_equal(picture.pixels, pixels)
    assert picture.spacing_mm is None


@pytest.mark.parametrize(("white", "dtype"), [(255, "u2"), (4095, "u2"), (65535, "u2"), (1, "f4")])
def test_deep_pictures_keep_their_brightness(tmp_path, white, dtype):
    Image.fromarray((GREY // 2 / 255 * white).astype(dtype)).save(tmp_path / "a.tif")
    assert np.abs(read_image(tmp_path / "a.tif").pixels - (GREY // 2).astype(int)).max() <= 1


def test_a_picture_stored_on_its_side_is_turned_up(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).save(tmp_path / "a.png", exif=exif)
    assert np.array_equal(read_image(tmp_path / "a.png").pixels, GREY)


def test_transparent_pixels_are_black(tmp_path):
    Image.fromarray(np.dstack([COLOUR, np.uint8(GREY > 99) * 255])).save(tmp_path / "a.png")
    assert np.array_equal(read_image(tmp_path / "a.png").pixels, COLOUR * (GREY > 99)[..., None])


@pytest.mark.parametrize("syntax", [None, RLELossless])
@pytest.mark.parametrize(
    ("photometric", "stored", "bits", "shown"),
    [
        ("MONOCHROME2", GREY, 8, GREY),
        ("MONOCHROME1", 255 - GREY, 8, GREY),
        ("MONOCHROME1", 1023 - 4 * GREY.astype("u2"), 10, GREY),
        ("RGB", COLOUR, 8, COLOUR),
        ("YBR_FULL", convert_color_space(COLOUR, "RGB", "YBR_FULL"), 8, COLOUR),
    ],
)
def test_dicom_colour_models(tmp_path, save_dicom, syntax, photometric, stored, bits, shown):
    picture = read_image(save_dicom(tmp_path / "IM0001", stored, photometric, bits, syntax=syntax))
    assert picture.pixels.shape == shown.shape
    assert np.abs(picture.pixels - shown.astype(int)).max() <= 1


def test_dicom_palette(tmp_path, save_dicom):
    palette = np.random.default_rng(1).integers(0, 256, (256, 3))
    tags = {}
    for colour, levels in zip(["Red", "Green", "Blue"], palette.T, strict=True):
        tags[f"{colour}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        tags[f"{colour}PaletteColorLookupTableData"] = (levels * 257).astype("<u2").tobytes()
    path = save_dicom(tmp_path / "a.dcm", GREY, "PALETTE COLOR", **tags)
    assert np.array_equal(read_image(path).pixels, palette[GREY])


@pytest.mark.parametrize(
    ("compressed", "plain"),
    [
        ("SC_rgb_jpeg_gdcm", "SC_rgb_rle"),  # lossless JPEG
        ("MR_small_jpeg_ls_lossless", "MR_small"),
        ("MR_small_jp2klossless", "MR_small"),
    ],
)
def test_lossless_compressions(compressed, plain):
    first, second = (read_image(PYDICOM_FILES / f"{name}.dcm").pixels for name in (compressed, plain))
    assert np.array_equal(first, second)


@pytest.mark.parametrize(
    ("tags", "spacing"),
    [
        ({}, None),
        ({"PixelSpacing": [0.08, 0.11]}, (0.08, 0.11)),
        ({"PixelSpacing": [0, 0]}, None),
        ({"PixelSpacing": [1, 1], "regions": [region(0.008, 0.011)] * 2}, (0.08, 0.11)),
        ({"regions": [region(2, 3, RegionSpatialFormat=3), region(0.008, 0.011)]}, (0.08, 0.11)),
        ({"regions": [region(0.008, 0.011), region(0.004, 0.004)]}, None),
        ({"regions": [region(0.008, 0.011, RegionLocationMaxX1=15)]}, None),
    ],
)
def test_dicom_spacing(tmp_path, save_dicom, tags, spacing):
    assert read_image(save_dicom(tmp_path / "a.dcm", GREY, **tags)).spacing_mm == spacing


def test_a_cine_loop_is_not_one_picture(tmp_path, save_dicom):
    with pytest.raises(InputError, match="2 frames"):
        read_image(save_dicom(tmp_path / "a.dcm", np.stack([GREY, GREY])))


def test_sizes_are_refused_from_the_header(tmp_path, save_dicom, monkeypatch):
    with pytest.raises(InputError, match="60000×60000"):
        read_image(save_dicom(tmp_path / "a.dcm", GREY, Rows=60000, Columns=60000))
    monkeypatch.setattr(images, "MAX_PIXELS", 40)
    Image.fromarray(GREY).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="6×8"):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize("kept", [0, 0.3, 0.8])
def test_a_truncated_file_is_named(tmp_path, save_dicom, kept):
    Image.fromarray(COLOUR).save(tmp_path / "a.png")
    for path in (tmp_path / "a.png", save_dicom(tmp_path / "a.dcm", COLOUR, "RGB")):
        path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
        with pytest.raises(InputError, match=path.name):
            read_image(path)
