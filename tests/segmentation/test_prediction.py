import shutil

import pandas as pd
import pytest
import SimpleITK as sitk


@pytest.fixture
def case(trained_run):
    """The best model's best test case, with its files."""
    scores = trained_run.test("segmentation").merge(trained_run.files("segmentation"))
    return scores[scores["model"] == trained_run.best_model("segmentation")].nlargest(1, "scan_dice").iloc[0]


def test_segment_gives_the_tested_mask_on_each_scans_own_grid(command, trained_run, case, tmp_path):
    scan = sitk.ReadImage(case["image_file"])
    sitk.WriteImage(sitk.DICOMOrient(scan, "AIR"), tmp_path / "turned.nrrd")
    shutil.copy(case["image_file"], tmp_path / "plain.nii.gz")
    scans = [tmp_path / "plain.nii.gz", tmp_path / "turned.nrrd"]
    assert command("segment", trained_run.path, *scans, "--out", tmp_path / "out")[0] == 0

    masks = [sitk.ReadImage(tmp_path / f"out/{name}.nii.gz") for name in ("plain", "turned")]
    for mask, path in zip(masks, scans, strict=True):
        assert mask.IsSameImageGeometryAs(sitk.ReadImage(path), 1e-4)
    assert sitk.Hash(masks[0]) == sitk.Hash(sitk.DICOMOrient(masks[1], "LPS"))

    overlap, shape = sitk.LabelOverlapMeasuresImageFilter(), sitk.LabelShapeStatisticsImageFilter()
    overlap.Execute(masks[0], sitk.ReadImage(case["mask_file"]))
    shape.Execute(masks[0])
    assert 0 < overlap.GetDiceCoefficient() == pytest.approx(case["scan_dice"], abs=1e-5)
    volumes = pd.read_csv(tmp_path / "out/measurements.csv")["volume_mm3"]
    assert volumes.tolist() == pytest.approx([shape.GetPhysicalSize(1)] * 2, abs=0.01)


def test_one_bad_scan_does_not_stop_the_rest(command, trained_run, case, tmp_path):
    (tmp_path / "bad.nii.gz").write_text("not a scan")
    status, printed = command(
        "segment", trained_run.path, tmp_path / "bad.nii.gz", case["image_file"], "--out", tmp_path / "out"
    )
    assert (status, "bad.nii.gz" in printed) == (2, True)
    assert len(pd.read_csv(tmp_path / "out/measurements.csv")) == 1


def test_nothing_is_replaced_unasked_and_an_input_never(command, trained_run, case, tmp_path):
    scan = tmp_path / "scan.nii.gz"
    shutil.copy(case["image_file"], scan)
    before, segment = scan.read_bytes(), ["segment", trained_run.path, scan]
    assert command(*segment, "--out", tmp_path, "--overwrite")[0] == 2
    assert scan.read_bytes() == before
    assert command(*segment, scan, "--out", tmp_path / "out")[0] == 2
    assert command(*segment, "--out", tmp_path / "out", "--network", "unet3d")[0] == 0
    assert command(*segment, "--out", tmp_path / "out")[0] == 2
    assert command(*segment, "--out", tmp_path / "out", "--overwrite")[0] == 0

    next_week = shutil.copy(scan, tmp_path / "007.nii.gz")
    assert command("segment", trained_run.path, next_week, "--out", tmp_path / "out")[0] == 0
    assert pd.read_csv(tmp_path / "out/measurements.csv", dtype=str)["scan"].tolist() == ["scan", "007"]
