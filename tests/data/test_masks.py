from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from scipy.spatial.transform import Rotation

from synovia.data.masks import read_mask, write_mask
from synovia.data.volumes import Volume, read_volume
from synovia.errors import InputError

MASK = np.zeros((6, 8, 10), bool)
MASK[1:4, 2:7, 3:9] = np.random.default_rng(0).random((3, 5, 6)) > 0.3
LABELS = MASK.astype(np.uint8)


def placed(voxels, **tags):
    image = sitk.GetImageFromArray(voxels)
    image.SetSpacing((0.2, 0.3, 0.6))
    image.SetOrigin((5, -7, 11))
    image.SetDirection(Rotation.from_euler("xyz", [80, 10, 200], degrees=True).as_matrix().ravel())
    for key, value in tags.items():
        image.SetMetaData(key, str(value))
    return image


def segments(*described):
    return {
        f"Segment{number}_{key}": value
        for number, segment in enumerate(described)
        for key, value in zip(["Name", "Layer", "LabelValue"], segment, strict=False)
    }


@pytest.fixture
def save(tmp_path):
    def save(image, name="mask.nrrd"):
        sitk.WriteImage(image, tmp_path / name)
        return tmp_path / name

    return save


@pytest.fixture
def scan(save):
    return read_volume(save(placed(np.zeros_like(LABELS)), "scan.nii.gz"))


@pytest.mark.parametrize("labels", [LABELS, LABELS * 255, LABELS.astype("f4"), LABELS * 0])
@pytest.mark.parametrize("name", ["mask.nii.gz", "mask.nrrd", "mask.mha"])
def test_any_single_label_is_the_outline(save, scan, labels, name):
    np.testing.assert_array_equal(read_mask(save(placed(labels), name), scan), labels > 0, strict=True)


@pytest.mark.parametrize("code", ["LPS", "RAS", "SAL", "PIR", "ILA"])
def test_a_cropped_and_turned_mask_lands_in_its_place(save, scan, code):
    path = save(sitk.DICOMOrient(placed(LABELS)[3:9, 1:7, 1:], code))
    assert np.array_equal(read_mask(path, scan), MASK)
    expected = sitk.GetArrayFromImage(sitk.DICOMOrient(placed(LABELS), "ASR"))
    assert np.array_equal(read_mask(path, scan.reoriented("ASR")), expected)


def test_a_finer_mask_is_resampled(save, scan):
    finer = sitk.Expand(placed(LABELS), [3, 3, 3], sitk.sitkNearestNeighbor)
    assert np.array_equal(read_mask(save(finer), scan), MASK)


def test_a_spacing_from_the_user_does_not_move_the_mask(save, scan):
    assert np.array_equal(read_mask(save(placed(LABELS)), replace(scan, spacing_mm=(2, 2, 2))), MASK)


def test_a_mask_from_another_grid_is_refused(save, scan):
    elsewhere = placed(LABELS)
    elsewhere.SetOrigin((90, 0, 0))
    with pytest.raises(InputError, match="outside the scan"):
        read_mask(save(elsewhere), scan)
    with pytest.raises(InputError, match="another spacing"):
        read_mask(save(sitk.GetImageFromArray(LABELS)), scan)
    with pytest.raises(InputError, match=r"6×8×10.*6×10×8"):
        read_mask(save(placed(LABELS)), Volume(np.zeros((6, 10, 8))))


def test_several_labels_need_a_choice(save, scan):
    path = save(placed(np.where(MASK, 2, 5).astype("u1")))
    assert np.array_equal(read_mask(path, scan, values=[1, 2]), MASK)
    with pytest.raises(InputError, match=r"labels: 2, 5.*mask_values.*segment"):
        read_mask(path, scan)
    with pytest.raises(InputError, match="asks for 1"):
        read_mask(path, scan, values=[1])


def test_probabilities_are_not_labels(save, scan):
    with pytest.raises(InputError, match="fractions"):
        read_mask(save(placed(LABELS * 0.7)), scan)


@pytest.mark.parametrize("described", [[("bone", 0, 1), ("Synovium", 1, 1)], [("bone",), ("Synovium",)]])
def test_overlapping_slicer_segments_go_by_name(save, described):
    path = save(placed(np.stack([np.ones_like(LABELS), LABELS], -1), **segments(*described)), "a.seg.nrrd")
    grid = read_volume(save(placed(LABELS), "scan.nrrd"))
    assert np.array_equal(read_mask(path, grid, segment="synovium"), MASK)
    for choice in ({}, {"values": [1]}, {"segment": "tendon"}):
        with pytest.raises(InputError, match=r"'bone'.*'Synovium'"):
            read_mask(path, grid, **choice)


def test_slicer_segments_that_share_a_layer(save, scan):
    path = save(placed(LABELS + 1, **segments(("bone", 0, 1), ("synovium", 0, 2))), "a.seg.nrrd")
    assert np.array_equal(read_mask(path, scan, segment="synovium"), MASK)
    assert np.array_equal(read_mask(path, scan, values=[2]), MASK)


def test_a_slicer_crop_of_a_scan_with_no_placement(save):
    cropped = placed(LABELS[1:4, 2:7, 3:9], Segmentation_ReferenceImageExtentOffset="3 2 1")
    assert np.array_equal(read_mask(save(cropped), Volume(LABELS)), MASK)


def test_masks_drawn_as_pictures(tmp_path):
    ink = LABELS[2]
    palette, black_last = Image.fromarray(ink * 3), Image.fromarray(1 - ink)
    palette.putpalette([0, 0, 0] * 3 + [128, 0, 0])
    black_last.putpalette([255, 255, 255, 0, 0, 0])
    layered = [np.dstack([ink * level for level in colour]) for colour in ([0, 0, 1], [0, 0, 0, 255])]
    for picture in [palette, black_last, Image.fromarray(MASK[2]), *map(Image.fromarray, layered)]:
        picture.save(tmp_path / "mask.png")
        assert np.array_equal(read_mask(tmp_path / "mask.png", Volume(ink[None])), MASK[2:3])


@pytest.mark.parametrize("code", [None, "IAL"])
def test_a_written_mask_has_the_grid_of_the_scans_file(tmp_path, scan, code):
    outline = replace(scan, voxels=MASK).reoriented(code)
    write_mask(tmp_path / "out.nii.gz", outline.voxels, scan.reoriented(code))
    written, expected = sitk.ReadImage(tmp_path / "out.nii.gz"), placed(LABELS)
    assert np.array_equal(sitk.GetArrayFromImage(written), LABELS)
    for getter in ("GetOrigin", "GetSpacing", "GetDirection"):
        assert getattr(written, getter)() == pytest.approx(getattr(expected, getter)(), abs=1e-5)


@pytest.mark.parametrize("spacing", [(None, None, None), (None, 0.15, 0.22), (1.0, 0.15, 0.22)])
def test_a_written_mask_invents_no_spacing(tmp_path, spacing):
    scan, path = Volume(LABELS, spacing), tmp_path / "out.nii.gz"
    write_mask(path, MASK, scan)
    assert np.array_equal(read_mask(path, scan), MASK)
    assert read_volume(path).spacing_mm == spacing


@pytest.mark.parametrize("seed", range(5))
def test_an_oblique_coarse_mask_agrees_with_simpleitk(save, seed):
    rng = np.random.default_rng(seed)
    mask = placed(LABELS)
    mask.SetSpacing(rng.uniform(0.5, 2.5, 3))
    mask.SetDirection(Rotation.random(random_state=seed).as_matrix().ravel())
    grid = sitk.Image([60, 61, 62], sitk.sitkUInt8)
    grid.SetOrigin((-25, -37, -19))
    matched = read_mask(save(mask), read_volume(save(grid, "scan.nrrd")))
    expected = sitk.Resample(mask, grid, interpolator=sitk.sitkNearestNeighbor)
    assert np.array_equal(matched, sitk.GetArrayFromImage(expected))
