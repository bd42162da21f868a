"""``synovia segment`` with a stand-in network that outlines whatever is bright, so the answers are known."""

from types import SimpleNamespace

import highdicom as hd
import numpy as np
import pandas as pd
import pydicom
import pytest
import SimpleITK as sitk
from PIL import Image
from pydicom import uid

from synovia import read_volume
from synovia.commands import segment as segment_command
from synovia.segmentation import new_scans
from synovia.segmentation.doubt import Doubts, traits
from synovia.segmentation.preparation import Grid

SLAB = np.zeros((9, 21, 30), bool)
SLAB[1:7, 4:9, 3:27] = True
SCAN = np.where(SLAB, 200, 20).astype(np.uint8)
FLOW = np.zeros(SLAB.shape, np.uint8)
FLOW[:, :, :9] = 80  # a quarter of the slab
SPACING = (0.6, 0.3, 0.2)
VOLUME_MM3 = 6 * 5 * 24 * 0.6 * 0.3 * 0.2
KNOWN = traits(((SCAN - SCAN.mean()) / SCAN.std()).astype(np.float32), np.multiply(SCAN.shape, SPACING))


def placed(voxels):
    image = sitk.GetImageFromArray(voxels, isVector=voxels.ndim == 4)
    image.SetSpacing(SPACING[::-1])
    image.SetOrigin((5, -7, 11))
    return image


def coloured():
    """The scan, with flow painted over it in a bright orange."""
    return np.where((FLOW > 0)[..., None] & SLAB[..., None], np.uint8([255, 200, 95]), SCAN[..., None])


@pytest.fixture
def save(tmp_path):
    def save(name, image):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        sitk.WriteImage(image, tmp_path / name)
        return tmp_path / name

    return save


@pytest.fixture
def settings():
    return SimpleNamespace(spacing_mm=(None, None, None))


@pytest.fixture
def network():
    return SimpleNamespace(grid=Grid(SLAB.shape, "LPS", (0, 1, 2)), probabilities=lambda x: x[None] > 0)


@pytest.fixture
def segment(command, monkeypatch, tmp_path, settings, network):
    study = SimpleNamespace(all_models=lambda _: ["unet3d"], segmentation_settings=settings)
    run = SimpleNamespace(path="run", study=study, best_model=lambda _: "unet3d", source=lambda _: "phantoms")
    run.confidence_file = lambda *_: tmp_path / "limits.safetensors"
    lenient = {f"{name}_limit": np.array([np.inf]) for name in KNOWN}
    Doubts(Doubts.learn([KNOWN] * 2, "ab", [0.9]).arrays | lenient).write(run.confidence_file())
    monkeypatch.setattr(segment_command, "open_trained", lambda *_: run)
    monkeypatch.setattr(new_scans, "FoldSegmenters", lambda *_: network)

    def segment(*arguments, out=tmp_path / "out"):
        status, printed = command("segment", "run", *arguments, "--out", out)
        sheet = out / "measurements.csv"
        rows = pd.read_csv(sheet, dtype={"scan": str}).to_dict("records") if sheet.exists() else []
        return status, printed, rows

    return segment


def test_one_scan_in_two_orientations(segment, save, tmp_path):
    coarse = sitk.Resample(placed(FLOW), [15, 11, 5], outputOrigin=(5, -7, 11), outputSpacing=(0.4, 0.6, 1.2))
    for name, code, other in [("a", "LPS", "ASR"), ("b", "IRA", "LPS")]:
        save(f"scans/{name}.nrrd", sitk.DICOMOrient(placed(SCAN), code))
        save(f"flow/{name.upper()}.mha", sitk.DICOMOrient(coarse, other))  # half the voxels fall on a tie
    status, _, (first, second) = segment(tmp_path / "scans", "--doppler", tmp_path / "flow")
    assert (status, first["volume_mm3"], first["thickness_mm"]) == (0, pytest.approx(VOLUME_MM3), 5 * 0.3)
    assert first["doppler_share"] == pytest.approx(0.25, abs=1.01 / 24)
    assert (
        pd.Series(first)
        .drop(["scan", "doppler_from"])
        .equals(pd.Series(second).drop(["scan", "doppler_from"]))
    )
    for name in "ab":
        mask = sitk.ReadImage(tmp_path / f"out/{name}.nii.gz")
        assert mask.IsSameImageGeometryAs(sitk.ReadImage(tmp_path / f"scans/{name}.nrrd"), 1e-4)
        assert np.array_equal(sitk.GetArrayFromImage(sitk.DICOMOrient(mask, "LPS")), SLAB)
        assert "#33bbee" in {
            "#" + bytes(c).hex() for _, c in Image.open(tmp_path / f"out/{name}.overlay.png").getcolors(2**24)
        }


@pytest.mark.parametrize(
    ("signal", "options", "mean", "share", "coverage"),
    [
        (placed(FLOW), [], 20, 0.25, 1),
        (placed(FLOW), ["--doppler-threshold", 80], 20, 0, 1),
        (sitk.DICOMOrient(placed(FLOW / 100), "SAR"), [], 0.2, 0.25, 1),
        (placed(FLOW)[:15], [], 40, 0.5, 0.5),
        (placed(coloured()), [], (255 - 95) / 4, 0.25, 1),
        (placed(np.stack([SCAN] * 3, axis=-1)), [], 0, 0, 1),
    ],
)
def test_the_signal_inside_the_mask(segment, save, signal, options, mean, share, coverage):
    _, _, (row,) = segment(save("a.nii", placed(SCAN)), "--doppler", save("pd.nrrd", signal), *options)
    found = [row[f"doppler_{name}"] for name in ("mean", "share", "coverage", "mm3")]
    assert found == pytest.approx([mean, share, coverage, share * coverage * VOLUME_MM3])


def test_a_scans_own_colour_is_flow_but_a_tint_is_not(segment, save, tmp_path):
    (tmp_path / "frames").mkdir()
    for number, (frame, grey) in enumerate(zip(coloured(), SCAN, strict=True)):
        Image.fromarray(frame if SLAB[number].any() else grey).save(tmp_path / f"frames/{number}.png")
    sepia = save("sepia.nrrd", placed((SCAN[..., None] * [1, 0.8, 0.5]).astype(np.uint8)))
    _, _, (flow, tinted) = segment(tmp_path / "frames", sepia)
    assert (flow["doppler_share"], flow["doppler_from"]) == (0.25, "colour of the scan")
    assert (np.isnan(tinted["doppler_share"]), "tinted" in tinted["notes"]) == (True, True)


def test_a_doppler_file_that_does_not_fit_costs_only_its_figures(segment, save, tmp_path):
    elsewhere = placed(FLOW)
    elsewhere.SetOrigin((90, 0, 0))
    signals = {"a.nii": elsewhere, "b.tif": placed(FLOW[1:]), "c.nii": placed(SCAN), "x.nii": placed(FLOW)}
    for name, signal in signals.items():
        save(f"flow/{name}", signal)
    scans = [save(f"{name}.nii", placed(SCAN)) for name in "abcd"]
    status, printed, rows = segment(*scans, "--doppler", tmp_path / "flow")
    assert (status, [np.isnan(row["doppler_mean"]) for row in rows]) == (2, [True] * 4)
    assert all(text in printed for text in ("no physical space", "8×21×30", "scan itself", "no match"))
    assert "4 scans" in segment(*scans, "--doppler", tmp_path / "flow/x.nii")[1]


def test_a_spacing_comes_from_the_file_then_the_option_then_the_study(segment, settings, save, tmp_path):
    first, *rest = map(Image.fromarray, SCAN)
    first.save(pages := tmp_path / "a.tif", save_all=True, append_images=rest)
    status, printed, (row,) = segment(pages)
    assert (status, row["voxels"], row["spacing_from"], "--spacing" in printed) == (0, 720, "unknown", True)
    assert np.isnan([row["volume_mm3"], row["thickness_mm"]]).all()
    settings.spacing_mm = (9, 0.3, 0.2)
    _, _, rows = segment(pages, save("b.nii", placed(SCAN)), "--spacing", "0.6,,", "--overwrite")
    assert [row["spacing_from"] for row in rows] == ["option and study", "file"]
    assert [row["volume_mm3"] for row in rows] == pytest.approx([VOLUME_MM3] * 2)
    assert read_volume(tmp_path / "out/a.nii.gz").spacing_mm == SPACING


@pytest.mark.parametrize(("share", "is_cut"), [(0.5, True), (0.95, False)])
def test_a_mask_that_the_crop_cuts_says_so(segment, network, save, share, is_cut):
    network.grid = Grid(SLAB.shape, "LPS", (0, 1, 2), (1, 1, share))
    _, printed, (row,) = segment(save("a.nii", placed(SCAN)))
    assert (row["voxels"] < SLAB.sum()) == ("study's crop" in printed) == is_cut


def test_a_scan_named_twice_is_done_once_and_a_spacing_of_one_is_doubted(segment, save):
    scan = save("scans/a.nii.gz", sitk.GetImageFromArray(SCAN))
    status, _, (row,) = segment(scan.parent, scan)
    assert (status, "1×1×1 mm" in row["notes"]) == (0, True)


def test_bad_scans_do_not_stop_the_rest(segment, save, tmp_path):
    (tmp_path / "junk.nii.gz").write_text("not a scan")
    bad = [tmp_path / "junk.nii.gz", tmp_path / "absent.nrrd", save("flat.png", placed(SCAN)[:, :, 3])]
    bad += [
        save("blank.nii", placed(0 * SCAN)),
        save("twin.nii", placed(SCAN)),
        save("TWIN.mha", placed(SCAN)),
    ]
    bad.append(save("blocked.nii", placed(SCAN)))
    (tmp_path / "out/blocked.nii.gz").mkdir(parents=True)
    status, printed, rows = segment(*bad, save("good.nii", placed(SCAN)), "--overwrite")
    assert (status, [row["scan"] for row in rows]) == (2, ["good"])
    assert all(path.name in printed for path in bad)
    assert "Choose from: unet3d" in segment(*bad, "--network", "other")[1]


def test_nothing_is_replaced_unasked_and_an_input_never(segment, save, tmp_path):
    scan, flow = save("a.nii.gz", placed(SCAN)), save("flow/a.nii.gz", placed(FLOW))
    before = scan.read_bytes(), flow.read_bytes()
    assert segment(scan, "--overwrite", out=tmp_path)[0] == 2
    assert segment(scan, "--doppler", flow.parent, "--overwrite", out=flow.parent)[0] == 2
    assert (scan.read_bytes(), flow.read_bytes()) == before

    sheet = tmp_path / "out/measurements.csv"
    pd.DataFrame(segment(scan)[2]).assign(checked="yes").to_csv(sheet, index=False)
    (tmp_path / "out/a.nii.gz").write_text("corrected by hand")
    status, _, rows = segment(scan, save("007.nii", placed(SCAN)))
    assert (status, [row["scan"] for row in rows]) == (2, ["a", "007"])
    assert (tmp_path / "out/a.nii.gz").read_text() == "corrected by hand"
    status, _, rows = segment(scan, "--overwrite")
    assert (status, len(rows), rows[0]["checked"]) == (0, 2, "yes")
    sheet.write_text("my,own\n1,2\n")
    assert (segment(scan, "--overwrite")[0], sheet.read_text()) == (2, "my,own\n1,2\n")


def save_dicom(path, pixels, **tags):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = (
        uid.UltrasoundImageStorage if pixels.ndim == 2 else uid.UltrasoundMultiFrameImageStorage
    )
    dataset.set_pixel_data(pixels, "RGB" if pixels.ndim == 4 else "MONOCHROME2", 8)
    dataset.update({"StudyInstanceUID": "1.2.3", "SeriesInstanceUID": "1.2.3.4", "PatientID": "007"})
    dataset.update({"SpecificCharacterSet": "ISO_IR 100", "PatientName": "Tést^Phantom"} | tags)
    path.parent.mkdir(exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return dataset.SOPInstanceUID


def read_segmentation(path):
    result = hd.seg.segread(path)
    assert result.SegmentSequence[0].SegmentAlgorithmType == "AUTOMATIC"
    assert (result.StudyInstanceUID, result.PatientID, result.PatientName) == ("1.2.3", "007", "Tést^Phantom")
    return result


@pytest.mark.parametrize("pixels", [SCAN, coloured()])
@pytest.mark.parametrize("tags", [{}, {"PixelSpacing": [0.3, 0.2], "FrameOfReferenceUID": "1.2.9"}])
def test_a_cine_gets_a_dicom_segmentation_with_no_invented_geometry(segment, tmp_path, pixels, tags):
    source = save_dicom(tmp_path / "cine.dcm", pixels, **tags)
    assert segment(tmp_path / "cine.dcm")[0] == 0
    result = read_segmentation(tmp_path / "out/cine.seg.dcm")
    assert np.array_equal(result.get_pixels_by_source_frame(source, range(1, 10))[..., 0], SLAB)
    assert np.array_equal(result.pixel_array, SLAB)
    assert not {"FrameOfReferenceUID", "ImagePositionPatient", "SliceThickness"} & {
        element.keyword for element in result.iterall() if element.value
    }
    assert segment(tmp_path / "cine.dcm", "--spacing", "0.6,0.3,0.2", "--overwrite")[0] == 0
    assert read_segmentation(tmp_path / "out/cine.seg.dcm").SeriesInstanceUID != result.SeriesInstanceUID
    assert read_volume(tmp_path / "out/cine.seg.dcm").spacing_mm == SPACING


@pytest.mark.parametrize("is_placed", [False, True])
def test_a_folder_of_frames_gets_a_dicom_segmentation(segment, command, tmp_path, is_placed):
    sources = []
    for number, frame in enumerate(SCAN):
        tags = {"PixelSpacing": [0.3, 0.2], "InstanceNumber": number + 1}
        if is_placed:
            tags |= {"FrameOfReferenceUID": "1.2.9", "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}
            tags |= {"ImagePositionPatient": [1, 2, number / 2]}
        sources.append(save_dicom(tmp_path / f"sweep/IM{number * 4 % 9}", frame, **tags))
    assert segment(tmp_path / "sweep")[0] == 0
    result = read_segmentation(tmp_path / "out/sweep.seg.dcm")
    assert np.array_equal(result.get_pixels_by_source_instance(sources)[..., 0], SLAB)
    assert ("FrameOfReferenceUID" in result) == is_placed
    _, printed = command(
        "score", "masks", tmp_path / "out/sweep.nii.gz", tmp_path / "out/sweep.seg.dcm", "--json"
    )
    assert '"dice": 1.0' in printed
    assert '"n_cases": 1' in command("score", "masks", tmp_path / "out", tmp_path / "out", "--json")[1]
    assert segment(tmp_path / "sweep", out=tmp_path / "sweep")[0] == 2
    assert len(list((tmp_path / "sweep").iterdir())) == 9


def test_a_trained_run_gives_the_mask_that_it_was_tested_with(command, trained_run, save, tmp_path):
    scores = trained_run.test("segmentation").merge(trained_run.files("segmentation"))
    case = scores[scores["model"] == trained_run.best_model("segmentation")].nlargest(1, "scan_dice").iloc[0]
    scan = sitk.ReadImage(case["image_file"])
    scans = [save("plain.nii.gz", scan), save("turned.nrrd", sitk.DICOMOrient(scan, "AIR"))]
    assert command("segment", trained_run.path, *scans, "--out", tmp_path / "out")[0] == 0
    plain, turned = (sitk.ReadImage(tmp_path / f"out/{name}.nii.gz") for name in ("plain", "turned"))
    assert sitk.Hash(plain) == sitk.Hash(sitk.DICOMOrient(turned, "LPS"))

    overlap = sitk.LabelOverlapMeasuresImageFilter()
    overlap.Execute(plain, sitk.ReadImage(case["mask_file"]))
    assert 0 < overlap.GetDiceCoefficient() == pytest.approx(case["scan_dice"], abs=1e-5)


def test_doubt_is_flagged_in_the_sheet_and_explained_on_screen(segment, save, network, tmp_path):
    Doubts.learn([KNOWN] * 2, "ab", [0.9]).write(tmp_path / "limits.safetensors")
    _, printed, (row,) = segment(save("usual.nrrd", placed(SCAN)))
    assert (row["unfamiliar"], pd.isna(row["folds_disagree"]), "Check" in printed) == (0, True, False)

    # The second fold finds half of what the first does, which is a Dice of 2/3.
    network.probabilities = lambda x: np.stack([x > 0, (x > 0) & (np.arange(30) < 15)]).astype(float)
    _, printed, (_, row) = segment(save("inverted.nrrd", placed(SCAN[:, ::-1].copy())))
    assert (row["unfamiliar"], row["folds_disagree"], row["fold_agreement"]) == (1, 1, pytest.approx(2 / 3))
    assert "overlap by a Dice of 0.667" in printed
    assert "unlike the training scans in where it is bright and dark." in printed


def test_a_spacing_in_the_wrong_unit_is_refused_and_names_the_scan(segment, save, network):
    network.grid = Grid(SLAB.shape, "LPS", (0, 1, 2), voxel_mm=(0.06, 0.03, 0.02))
    status, printed, rows = segment(save("coarse.nrrd", placed(SCAN)))
    assert (status, rows) == (2, [])
    assert "coarse.nrrd: At a spacing of 0.6×0.3×0.2" in printed
