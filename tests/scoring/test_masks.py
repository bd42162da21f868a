import subprocess
import sys

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from scipy import stats
from scipy.spatial.transform import Rotation

VOXEL_MM3 = 0.2 * 0.3 * 0.6


def box(first_column, last_column):
    voxels = np.zeros((6, 8, 16), np.uint8)
    voxels[1:4, 2:6, first_column:last_column] = 1
    return voxels


REFERENCE, PREDICTION = box(2, 8), box(4, 12)  # 72 and 96 voxels, of which 48 are shared
EXPECTED = {
    "dice": 2 * 48 / (72 + 96),
    "iou": 48 / (72 + 96 - 48),
    "reference_mm3": 72 * VOXEL_MM3,
    "prediction_mm3": 96 * VOXEL_MM3,
    "hd95_mm": 4 * 0.2,  # the prediction's far face, an eighth of its surface, is four columns away
}


def placed(voxels, origin=(5, -7, 11)):
    image = sitk.GetImageFromArray(voxels)
    image.SetSpacing((0.2, 0.3, 0.6))
    image.SetOrigin(origin)
    image.SetDirection(Rotation.from_euler("xyz", [80, 10, 200], degrees=True).as_matrix().ravel())
    return image


def slicer_crop(voxels):
    """Cropped to its one segment, as 3D Slicer saves it."""
    corners = np.argwhere(voxels)[:, ::-1]
    image = placed(voxels)[
        tuple(map(slice, corners.min(axis=0).tolist(), (corners.max(axis=0) + 1).tolist()))
    ]
    image.SetMetaData("Segment0_Name", "Synovium")
    image.SetMetaData("Segmentation_ReferenceImageExtentOffset", " ".join(map(str, corners.min(axis=0))))
    return image


def has(result, expected=EXPECTED):
    return {key: result[key] for key in expected} == pytest.approx(expected)


@pytest.fixture
def save(tmp_path):
    def save(name, image):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(image, sitk.Image):
            sitk.WriteImage(image, path.with_name(path.name.lower()), True)
            return path.with_name(path.name.lower()).rename(path)
        if path.suffix:
            first, *rest = map(Image.fromarray, image)
            first.save(path, save_all=True, append_images=rest)
        else:
            for number, frame in enumerate(image, start=8):
                save(f"{name}/{number}.png", frame[None])
        return path

    return save


FORMS = {
    "plain.nii.gz": placed,
    "255.NII": lambda voxels: placed(voxels * 255),
    "float.mha": lambda voxels: placed(voxels + 1e-7),
    "turned.nrrd": lambda voxels: sitk.DICOMOrient(placed(voxels), "SAL"),
    "4d.nii.gz": lambda voxels: sitk.JoinSeries([placed(voxels)]),
    "4d.nrrd": lambda voxels: sitk.JoinSeries([placed(voxels)]),
    "cropped.seg.nrrd": slicer_crop,
    "turned crop.SEG.NRRD": lambda voxels: sitk.DICOMOrient(slicer_crop(voxels), "IRP"),
}


@pytest.mark.parametrize("first", FORMS)
def test_the_form_of_either_file_does_not_matter(score, save, first):
    reference = save(f"a/{first}", FORMS[first](REFERENCE))
    image = save("image.nrrd", sitk.DICOMOrient(placed(REFERENCE), "PIL"))
    for second, form in FORMS.items():
        for options in ([], ["--image", image]):
            status, result, _ = score("masks", reference, save(f"b/{second}", form(PREDICTION)), *options)
            assert (status, has(result), result["notes"]) == (0, True, []), second


def test_a_finer_prediction_is_resampled(score, save):
    finer = sitk.Expand(placed(PREDICTION), [3, 2, 2], sitk.sitkNearestNeighbor)
    _, result, messages = score("masks", save("a.nrrd", placed(REFERENCE)), save("b.nrrd", finer))
    assert has(result)
    assert "resampled" in messages


def test_crops_of_one_scan_may_miss_each_other(score, save):
    crops = save("a.seg.nrrd", slicer_crop(box(0, 3))), save("b.seg.nrrd", slicer_crop(box(9, 12)))
    assert has(score("masks", *crops)[1], {"dice": 0, "hd95_mm": 9 * 0.2})


@pytest.mark.parametrize("voxels", [PREDICTION, 0 * PREDICTION])
def test_masks_of_different_scans_are_refused(score, save, voxels):
    reference = save("a.nii", placed(REFERENCE))
    elsewhere, rescaled = save("b.nii", placed(voxels, (90, 0, 0))), placed(voxels)
    rescaled.SetSpacing((1, 1, 1))
    for arguments, message in [
        ([elsewhere], "no physical space"),
        ([elsewhere, "--image", reference], "outside the scan"),
        ([save("c.nii", rescaled)], "spacings of 0.6×0.3×0.2 and 1×1×1"),
        ([save("d.tif", voxels[1:])], "5×8×16"),
    ]:
        status, result, messages = score("masks", reference, *arguments)
        assert (status, result, message in messages) == (2, None, True)


def test_empty_masks(score, save):
    full, empty = save("a.nii", placed(REFERENCE)), save("b.nii", placed(0 * REFERENCE))
    slicers = save("c.seg.nrrd", sitk.Image([1, 1, 1], sitk.sitkUInt8))
    assert has(score("masks", empty, empty)[1], {"dice": 1, "iou": 1, "hd95_mm": 0, "reference_mm3": 0})
    for pair in [(full, empty), (full, slicers), (slicers, full)]:
        assert has(score("masks", *pair)[1], {"dice": 0, "hd95_mm": None})


def test_a_spacing_is_never_assumed(score, save):
    pair = save("frames", REFERENCE * 255), save("b.tif", PREDICTION)
    status, result, messages = score("masks", *pair)
    assert (status, "--spacing" in messages) == (0, True)
    assert has(result, EXPECTED | dict.fromkeys(["reference_mm3", "prediction_mm3", "hd95_mm"]))
    assert has(score("masks", *pair, "--spacing", "0.6,0.3,0.2")[1])
    for spacing in ("0.6", "0,6,0,3,0,2", "0,1,1", "nan,1,1"):
        assert score("masks", *pair, "--spacing", spacing)[0] == 2


def test_a_drawing_tools_1_mm_gives_way_to_the_scan(score, save):
    pair = [save(f"{n}.nii", sitk.GetImageFromArray(v)) for n, v in enumerate([REFERENCE, PREDICTION])]
    options = ["--image", save("scan.tif", REFERENCE)]
    assert score("masks", *pair, *options)[1]["reference_mm3"] is None
    assert has(score("masks", *pair, *options, "--spacing", "0.6,0.3,0.2")[1])
    _, result, messages = score("masks", *pair, "--spacing", "0.6,0.3,0.2")
    assert (result["reference_mm3"], "only fills in" in messages) == (72, True)


def test_slanted_frames_keep_their_true_volume(score, tmp_path):
    sheared = np.diag([0.2, 0.3, 0.6, 1])
    sheared[0, 2] = 0.4
    nib.save(nib.Nifti1Image(REFERENCE.T, sheared), path := tmp_path / "a.nii")
    assert has(score("masks", path, path)[1], {"reference_mm3": 72 * VOXEL_MM3})


def test_choosing_among_labels(score, save):
    bone = box(13, 15)
    reference, plain = save("a.nii", placed(2 * REFERENCE + bone)), save("b.nii", placed(PREDICTION))
    swapped, others = save("c.nii", placed(PREDICTION + 2 * bone)), save("d.nii", placed(3 * bone))
    status, _, messages = score("masks", reference, plain)
    assert (status, "labels: 1, 2" in messages, "--mask-values" in messages) == (2, True, True)
    _, result, messages = score("masks", reference, plain, "--mask-values", "2")
    assert (has(result), "lacks the chosen labels" in messages) == (True, True)
    assert has(score("masks", reference, swapped, "--mask-values", "2", "--prediction-values", "1")[1])
    assert has(score("masks", reference, others, "--mask-values", "2")[1], {"dice": 0, "prediction_mm3": 0})
    for mistyped in ([reference, plain], [plain, plain]):
        assert score("masks", *mistyped, "--mask-values", "7")[0] == 2


def test_folders_of_frames_or_of_pictures(score, save):
    folders = save("a", REFERENCE), save("b", PREDICTION)
    _, result, messages = score("masks", *folders)
    assert (result["dice"], "--cases" in messages) == (pytest.approx(EXPECTED["dice"]), True)
    _, result, _ = score("masks", *folders, "--cases")
    assert (result["n_cases"], result["dice"]) == (6, pytest.approx((1 + EXPECTED["dice"]) / 2))


@pytest.fixture
def cohort(save, tmp_path):
    """Four cases in mixed formats, with Dice scores of 1, 5/6, 4/6 and 3/6."""
    for shift, (first, second) in enumerate(
        [("007.nii.gz", "007.mha"), ("7.seg.nrrd", "7.NII"), ("Éa.nrrd", "éa.nii"), ("z.1.mhd", "z.1.nii")]
    ):
        save(f"a/{first}", placed(REFERENCE))
        save(f"b/{second}", placed(box(2 + shift, 8 + shift)))
    (tmp_path / "b/measurements.csv").write_text("scan\n")
    (tmp_path / "b/._7.nii").touch()
    return tmp_path / "a", tmp_path / "b"


def test_folders_give_rows_and_t_intervals(score, cohort, tmp_path):
    status, result, messages = score("masks", *cohort)
    dice = {"007": 1, "7": 5 / 6, "Éa": 4 / 6, "z.1": 3 / 6}
    assert {case["case"]: case["dice"] for case in result["cases"]} == pytest.approx(dice)
    low, _ = stats.ttest_1samp(list(dice.values()), 0).confidence_interval()
    assert (result["dice"], *result["intervals"]["dice"]) == pytest.approx((0.75, low, 1))
    assert (status, "counts as a patient" in messages) == (0, True)

    sheet = tmp_path / "who.csv"
    sheet.write_text("patient,mask\n01,007\n01,a\\7.seg.nrrd\n01,éa\n1,a/z.1.mhd\n", encoding="utf-8")
    _, result, messages = score("masks", *cohort, "--patients", sheet)
    assert (result["n_patients"], result["dice"], messages) == (2, pytest.approx((5 / 6 + 3 / 6) / 2), "")


def test_bad_and_unmatched_files_do_not_stop_the_rest(score, cohort, save, tmp_path):
    for name in ("a/lonely.nii", "b/spare.nii", "b/7.nrrd"):
        save(name, placed(REFERENCE))
    (tmp_path / "b/007.mha").write_bytes((tmp_path / "b/007.mha").read_bytes()[:-20])
    status, result, messages = score("masks", *cohort)
    assert (status, result["n_cases"], len(result["problems"])) == (2, 2, 4)
    assert all(name in messages for name in ("lonely.nii", "spare.nii", "7.nrrd", "007.mha"))
    assert score("masks", cohort[0], tmp_path / "b/spare.nii")[:2] == (2, None)


def test_the_table_for_people(command, cohort):
    status, printed = command("score", "masks", *cohort)
    assert (status, "0.833" in printed, "0.750   95% interval 0.408 to 1.000" in printed) == (0, True, True)


def test_scoring_needs_no_torch():
    code = "import sys, synovia.scoring.masks, synovia.scoring.grades; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_mirrored_header_is_refused_but_a_shift_is_scored(score, save, tmp_path):
    for name, signs in [("ras.nii", [1, 1, 1, 1]), ("lps.nii", [-1, -1, 1, 1])]:
        nib.save(nib.Nifti1Image(REFERENCE.T, np.diag(signs) / [2, 2, 2, 1]), tmp_path / name)
    status, _, messages = score("masks", tmp_path / "ras.nii", tmp_path / "lps.nii")
    assert (status, "barely touch" in messages) == (2, True)

    whole = placed(np.pad(PREDICTION, [(0, 0), (0, 0), (0, 4)]))
    _, result, messages = score("masks", save("a.nii", placed(REFERENCE)), save("b.nii", whole[4:]))
    assert (has(result), "lies elsewhere" in messages) == (True, True)


@pytest.mark.parametrize(
    "key", ["Segment0_LabelValue", "Segment0_Layer", "Segmentation_ReferenceImageExtentOffset"]
)
def test_a_damaged_slicer_header_is_a_message(score, save, key):
    crop = slicer_crop(REFERENCE)
    crop.SetMetaData(key, "5" if key.endswith("Layer") else "1 x")
    status, _, messages = score("masks", save("a.seg.nrrd", crop), save("b.nii", placed(PREDICTION)))
    assert (status, "a.seg.nrrd cannot be read" in messages) == (2, True)
