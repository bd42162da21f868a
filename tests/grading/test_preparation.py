"""Screens are drawn here around known tissue, so what cleaning should keep and remove is known."""

import io

import numpy as np
import pydicom
import pytest
from PIL import Image, ImageDraw, ImageFont
from pydicom.uid import UltrasoundImageStorage, generate_uid
from scipy import ndimage

from synovia.data.images import Picture, read_image
from synovia.errors import InputError
from synovia.grading.cleaning import cut_out_tissue, even_out
from synovia.grading.preparation import prepare_view

FIELD = np.s_[70:370, 110:510]


def tissue(seed=0, shape=(300, 400)):
    """Speckle that is wider than it is tall, with a white bone line."""
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), (1, 2.5))
    pixels = 75 + 18 * noise / noise.std()
    pixels[shape[0] // 2 : shape[0] // 2 + 3, 20:-20] = 255
    return pixels.clip(10, 255).astype(np.uint8)


def rgb(pixels):
    return np.array(Image.fromarray(pixels).convert("RGB"))


def screen(field, *, background=0, corner=(110, 70)):
    image = Image.new("RGB", (640, 480), (background,) * 3)
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(16)
    draw.rectangle((0, 0, 640, 30), fill=(40, 60, 90))
    draw.text((10, 5), "GENERAL HOSPITAL 12 MHz", "white", font)
    draw.text((200, 455), "RIGHT KNEE", "white", font)
    for row in range(100):
        draw.line((20, 100 + row, 35, 100 + row), fill=(255, 250 - 2 * row, 0))
        draw.line((610, 40 + 20 * row, 618, 40 + 20 * row), fill="white")
    image.paste(Image.fromarray(field), corner)
    return np.array(image)


def saved(pixels, path):
    Image.fromarray(pixels).save(path)
    return path


@pytest.mark.parametrize("seed", range(12))
def test_the_field_is_found_wherever_it_lies_and_its_tissue_is_untouched(seed):
    rng = np.random.default_rng(seed)
    left, top, rows, columns = rng.integers([50, 40, 150, 200], [150, 90, 350, 440]).tolist()
    field = tissue(seed, (rows, columns))
    cut, box = cut_out_tissue(Picture(screen(field, background=[0, 8, 30][seed % 3], corner=(left, top))))
    assert box == np.s_[top : top + rows, left : left + columns]
    assert np.array_equal(cut, rgb(field))


def test_the_field_is_found_in_a_jpeg():
    file = io.BytesIO()
    Image.fromarray(screen(tissue())).save(file, "JPEG", quality=75)
    _, (down, across) = cut_out_tissue(Picture(np.array(Image.open(file))))
    assert [down.start, down.stop, across.start, across.stop] == pytest.approx([70, 370, 110, 510], abs=8)


@pytest.mark.parametrize(
    "pixels", [tissue(), np.zeros((50, 60), np.uint8), np.full((50, 60), 255, np.uint8), tissue()[:1, :1]]
)
def test_a_picture_without_a_screen_around_it_is_left_whole(pixels, tmp_path):
    assert np.array_equal(cut_out_tissue(Picture(pixels))[0], pixels)
    view = prepare_view(saved(pixels, tmp_path / "a.png"), None, size=32, clean=True)
    assert view["grey"].shape == (3, 32, 32)


@pytest.mark.parametrize("dark", [np.s_[:, 150:230], np.s_[40:260, :120], np.s_[60:110], np.s_[160:, 60:]])
def test_shadows_and_fluid_stay_in_the_field(dark):
    field = tissue()
    field[dark] = 0
    assert cut_out_tissue(Picture(screen(field)))[1] == FIELD


def test_deep_tissue_that_fades_to_black_is_kept():
    field = (tissue() * np.linspace(1, -0.5, 300).clip(0)[:, None] ** 2).astype(np.uint8)
    assert cut_out_tissue(Picture(screen(field)))[1][0].stop >= 370


def test_a_convex_field_is_kept_whole():
    down, across = np.mgrid[60:360, -200:200]
    fan = (np.abs(across) < 0.65 * down) & (np.hypot(down, across) < 358) & (np.hypot(down, across) > 80)
    field = tissue() * fan
    cut, _ = cut_out_tissue(Picture(screen(field)))
    assert cut.shape[1] <= 400
    assert cut[..., 0].sum() >= 0.995 * field.sum()  # all but the very tips


@pytest.mark.parametrize("letters", [12, 16, 22])
def test_text_and_callipers_go_but_the_bone_stays(letters):
    image = Image.fromarray(tissue())
    draw = ImageDraw.Draw(image)
    draw.text((40, 240), "LEFT WRIST GRADE 2", 255, ImageFont.load_default(letters))
    draw.line((200, 130, 200, 142), 255)
    draw.line((194, 136, 206, 136), 255)
    cut = cut_out_tissue(Picture(screen(np.array(image))))[0][..., 0]
    assert (cut[150:153, 20:-20] == 255).all()
    assert np.delete(cut, np.s_[150:153], axis=0).max() < 170


def test_flow_stays_while_the_doppler_box_and_a_colour_bar_go():
    image = Image.fromarray(rgb(tissue()))
    draw = ImageDraw.Draw(image)
    draw.ellipse((100, 60, 160, 90), (255, 120, 0))
    draw.ellipse((120, 70, 124, 78), (255, 255, 230))
    draw.rectangle((200, 100, 201, 101), (170, 0, 0))
    draw.rectangle((250, 100, 251, 110), (0, 80, 255))
    flow = np.array(image)
    draw.rectangle((60, 30, 340, 220), outline=(60, 220, 90))
    for row in range(80):
        draw.line((375, 20 + row, 390, 20 + row), fill=(255, 240 - 3 * row, 0))
    cut, _ = cut_out_tissue(Picture(screen(np.array(image))))
    coloured = np.ptp(flow, axis=-1) > 0
    assert np.array_equal(np.ptp(cut, axis=-1) > 0, coloured)
    assert np.array_equal(cut[coloured], flow[coloured])


@pytest.mark.parametrize("seed", range(5))
def test_evening_out_changes_no_hue(seed):
    rng = np.random.default_rng(seed)
    pixels = (rng.integers(0, 196, (40, 40, 1)) + rng.integers(0, 60, (40, 40, 3))).astype(np.uint8)
    evened = even_out(pixels, rgb(tissue(seed)))
    assert np.array_equal(np.diff(evened.astype(int)), np.diff(pixels.astype(int)))


def test_evening_out_cancels_gain_and_keeps_the_order_of_greys():
    bright, dim = rgb(tissue()), (0.7 * rgb(tissue())).astype(np.uint8)
    assert np.abs(even_out(bright, bright).astype(int) - even_out(dim, dim)).mean() < 2
    ramp = rgb(np.tile(np.arange(256, dtype=np.uint8), (8, 1)))
    assert (np.diff(even_out(ramp, dim)[4, :, 0].astype(int)) >= 0).all()


def test_without_cleaning_a_picture_is_only_resized(tmp_path):
    pixels = screen(tissue())
    view = prepare_view(saved(pixels, tmp_path / "a.png"), None, size=64, clean=False)
    resized = Image.fromarray(pixels).resize((64, 64), Image.Resampling.BILINEAR)
    assert np.array_equal(view["grey"].transpose(1, 2, 0), resized)
    assert np.array_equal(view["lesion"], view["grey"])
    assert view["aspect"] == 0.75
    assert not (view["has_doppler"] or view["doppler"].any() or view["mask"].any())


def test_the_doppler_picture_is_cleaned_on_its_own(tmp_path):
    grey = saved(screen(tissue()), tmp_path / "grey.png")
    doppler = saved(screen(tissue(), corner=(150, 90)), tmp_path / "doppler.png")
    view = prepare_view(grey, doppler, size=64, clean=True)
    assert view["has_doppler"]
    assert np.array_equal(view["doppler"], view["grey"])


@pytest.mark.parametrize(("mode", "label"), [("L", 1), ("L", 255), ("P", 2), ("RGB", (0, 0, 200)), ("1", 1)])
def test_the_mask_follows_the_crop_and_frames_the_lesion(mode, label, tmp_path):
    field = tissue()
    field[30:90, 200:300] = 20
    mask = Image.new(mode, (640, 480))
    if mode == "P":
        mask.putpalette([0, 0, 0, 9, 9, 9, 0, 128, 0])
    ImageDraw.Draw(mask).rectangle((310, 100, 409, 159), label)
    mask.save(tmp_path / "mask.png")
    view = prepare_view(
        saved(screen(field), tmp_path / "a.png"), None, tmp_path / "mask.png", size=100, clean=True
    )
    expected = np.zeros((100, 100), bool)
    expected[10:30, 50:75] = True
    assert np.array_equal(view["mask"], expected)
    # A margin of 15 pixels around 60×100 makes a box of 90×130.
    assert (view["lesion"][0] < 8).mean() == pytest.approx(60 * 100 / (90 * 130), abs=0.03)


def test_a_mask_of_another_size_is_refused(tmp_path):
    grey, mask = saved(tissue(), tmp_path / "a.png"), saved(0 * tissue()[:100], tmp_path / "mask.png")
    with pytest.raises(InputError, match=r"mask.png is 100×400, but its picture a.png is 300×400"):
        prepare_view(grey, None, mask, size=32, clean=True)


def test_a_dicom_gives_its_own_region_and_pixel_shape(tmp_path):
    header = pydicom.Dataset()
    header.SOPClassUID, header.SOPInstanceUID = UltrasoundImageStorage, generate_uid()
    header.set_pixel_data(tissue(shape=(480, 640)), "MONOCHROME2", 8)
    header.PixelAspectRatio = [2, 1]
    header.SequenceOfUltrasoundRegions = []
    for spatial_format, top, bottom in (1, 70, 369), (3, 380, 470):  # the scan, and a spectral strip
        region = pydicom.Dataset()
        region.RegionSpatialFormat = spatial_format
        region.RegionLocationMinX0, region.RegionLocationMaxX1 = 110, 509
        region.RegionLocationMinY0, region.RegionLocationMaxY1 = top, bottom
        header.SequenceOfUltrasoundRegions.append(region)
    header.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    assert cut_out_tissue(read_image(tmp_path / "a.dcm"))[1] == FIELD
    assert prepare_view(tmp_path / "a.dcm", None, size=32, clean=True)["aspect"] == 2 * 300 / 400


def test_several_labels_in_a_mask_are_a_question(tmp_path):
    labels = np.zeros((300, 400), np.uint8)
    labels[:150], labels[150:, :200] = 1, 2
    grey, mask = saved(tissue(), tmp_path / "a.png"), saved(labels, tmp_path / "mask.png")
    with pytest.raises(InputError, match="several labels: 1, 2"):
        prepare_view(grey, None, mask, size=32, clean=False)
    assert prepare_view(grey, None, mask, size=32, clean=False, mask_values=[2])["mask"].mean() == 0.25
