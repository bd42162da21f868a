from itertools import permutations, product

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from scipy.spatial.transform import Rotation

from synovia.data.volumes import Volume, read_volume, scan_name
from synovia.errors import InputError

VOXELS = np.random.default_rng(0).integers(0, 256, (11, 5, 7), np.uint8)
CODES = ["".join(code) for axes in permutations(["LR", "PA", "SI"]) for code in product(*axes)]
NRRD = "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 7 5 11\nencoding: raw\n{}\n"
MHA = "NDims = 3\nDimSize = 7 5 11\nElementType = MET_UCHAR\nElementDataFile = LOCAL\n"


def tilted(voxels=VOXELS):
    image = sitk.GetImageFromArray(voxels)
    image.SetSpacing((0.2, 0.3, 0.6))
    image.SetOrigin((5, -7, 11))
    image.SetDirection(Rotation.from_euler("xyz", [80, 10, 200], degrees=True).as_matrix().ravel())
    return image


def save_frames(folder, names):
    for name, frame in zip(names, VOXELS, strict=False):
        Image.fromarray(frame).save(folder / name)


@pytest.mark.parametrize("name", ["a.nii", "a.NII.GZ", "a.Nii.gz", "a.nrrd", "a.NRRD", "a.mha", "a.MHA"])
@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
def test_volume_files_agree_with_simpleitk(tmp_path, name, dtype):
    image = tilted(VOXELS.astype(dtype))
    sitk.WriteImage(image, tmp_path / name.lower())
    volume = read_volume((tmp_path / name.lower()).rename(tmp_path / name))
    np.testing.assert_array_equal(volume.voxels, VOXELS.astype(dtype), strict=True)
    assert volume.spacing_mm == pytest.approx((0.6, 0.3, 0.2))
    corner = volume.placement.affine @ [10, 4, 6, 1]
    assert corner[:3] == pytest.approx(image.TransformIndexToPhysicalPoint((6, 4, 10)), abs=1e-4)


def test_every_orientation_agrees_with_simpleitk_and_turns_back(tmp_path):
    sitk.WriteImage(tilted(), tmp_path / "a.nrrd")
    volume = read_volume(tmp_path / "a.nrrd")
    for code in CODES:
        turned, expected = volume.reoriented(code), sitk.DICOMOrient(tilted(), code)
        assert np.array_equal(turned.voxels, sitk.GetArrayFromImage(expected))
        assert turned.spacing_mm == pytest.approx(expected.GetSpacing()[::-1])
        assert np.array_equal(turned.reoriented(volume.orientation).voxels, VOXELS)
    assert volume.reoriented(None) is volume
    assert Volume(VOXELS).reoriented("RAS").voxels is VOXELS


@pytest.mark.parametrize(
    ("name", "header", "spacing"),
    [
        ("a.nrrd", NRRD.format(""), (None, None, None)),
        ("a.nrrd", NRRD.format("spacings: 1 0.3 nan\n"), (None, 0.3, 1)),
        ("a.mha", MHA, (None, None, None)),
    ],
)
def test_a_spacing_that_the_header_lacks_is_unknown(tmp_path, name, header, spacing):
    (tmp_path / name).write_bytes(header.encode() + VOXELS.tobytes())
    volume = read_volume(tmp_path / name)
    assert (volume.spacing_mm, volume.orientation) == (spacing, None)


def test_nifti_units(tmp_path):
    image = nib.Nifti1Image(VOXELS.T, np.diag([200, 300, 600, 1]))
    image.header.set_xyzt_units("micron")
    nib.save(image, tmp_path / "a.nii")
    assert read_volume(tmp_path / "a.nii").spacing_mm == (0.6, 0.3, 0.2)


@pytest.mark.parametrize(
    ("voxels", "message"),
    [
        (np.full((2, 2, 2), np.nan), "NaN"),
        (np.full((2, 2, 2), np.inf), "NaN"),
        (np.ones((2,) * 4), "several"),
    ],
)
def test_unusable_voxels_are_refused(tmp_path, voxels, message):
    nib.save(nib.Nifti1Image(voxels, np.eye(4)), tmp_path / "a.nii.gz")
    with pytest.raises(InputError, match=message):
        read_volume(tmp_path / "a.nii.gz")


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "a.mha", "a.tif"])
def test_a_truncated_file_is_refused(tmp_path, name, compressed):
    path = tmp_path / name
    sitk.WriteImage(tilted(np.random.default_rng(0).integers(0, 256, (9, 40, 40), "u1")), path, compressed)
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(InputError, match=name):
        read_volume(path)


def test_pages_and_numbered_pictures_are_frames(tmp_path):
    save_frames(tmp_path, [f"frame{n}.png" for n in range(1, 12)])
    (tmp_path / "Thumbs.db").touch()
    (tmp_path / "._frame1.png").touch()
    assert np.array_equal(read_volume(tmp_path).voxels, VOXELS)
    first, *rest = (Image.fromarray(np.dstack([frame] * 3)) for frame in VOXELS)
    first.save(tmp_path / "a.tif", save_all=True, append_images=rest)
    volume = read_volume(tmp_path / "a.tif")
    assert np.array_equal(volume.voxels, VOXELS)
    assert volume.spacing_mm == (None, None, None)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "no frames"),
        (["1.png", "2.png", "4.png"], "2 is followed by frame 4"),
        (["p1_1.png", "p1_2.png", "p2_1.png"], "2 is followed by frame 1"),
        (["f1_v2.png", "f2_v2.png", "f4_v2.png"], "2 is followed by frame 4"),
        (["1.png", "1_mask.png"], "differ in name"),
    ],
)
def test_a_folder_must_hold_one_whole_sweep(tmp_path, names, message):
    save_frames(tmp_path, names)
    with pytest.raises(InputError, match=message):
        read_volume(tmp_path)


@pytest.mark.parametrize(
    ("tags", "step"), [({"SpacingBetweenSlices": 0.6}, 0.6), ({"SliceThickness": 2}, None)]
)
def test_multi_frame_dicom(tmp_path, save_dicom, tags, step):
    volume = read_volume(save_dicom(tmp_path / "a.dcm", VOXELS, PixelSpacing=[0.3, 0.2], **tags))
    assert np.array_equal(volume.voxels, VOXELS)
    assert volume.spacing_mm == (step, 0.3, 0.2)


def test_dicom_frames_go_by_instance_number(tmp_path, save_dicom):
    for number, frame in enumerate(VOXELS):
        save_dicom(tmp_path / f"IM{number * 7 % 11}", frame, InstanceNumber=number)
    assert np.array_equal(read_volume(tmp_path).voxels, VOXELS)
    save_dicom(tmp_path / "other", VOXELS[0], InstanceNumber=11, SeriesInstanceUID="1.2.3")
    with pytest.raises(InputError, match="series"):
        read_volume(tmp_path)


def test_dicom_frames_with_positions_are_placed(tmp_path, save_dicom):
    plane = {"ImageOrientationPatient": [0, 1, 0, 0, 0, 1], "PixelSpacing": [0.3, 0.2]}
    for n, frame in enumerate(VOXELS):
        save_dicom(tmp_path / f"{20 - n}.dcm", frame, ImagePositionPatient=[n / 2, 4, 9], **plane)
    volume = read_volume(tmp_path)
    assert np.array_equal(volume.voxels, VOXELS)
    assert (volume.spacing_mm, volume.orientation) == ((0.5, 0.3, 0.2), "PSL")
    assert volume.placement.affine @ [2, 1, 1, 1] == pytest.approx([1, 4.2, 9.3, 1])
    (tmp_path / "15.dcm").unlink()
    with pytest.raises(InputError, match="not evenly spaced"):
        read_volume(tmp_path)


def test_scan_names():
    names = ["x/a.NII.GZ", "a.v2.nii", "a.seg.nrrd", "a.DCM", "1.2.840.7", "sweep/"]
    assert list(map(scan_name, names)) == ["a", "a.v2", "a", "a", "1.2.840.7", "sweep"]
