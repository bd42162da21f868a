import hashlib

import pandas as pd
import SimpleITK as sitk

from synovia.runs import Layout
from synovia.segmentation.cohort import read_case
from synovia.segmentation.densify import filling
from synovia.segmentation.densify.completing import complete_cohort


def complete(sparse, *changes):
    return complete_cohort(*sparse.read(*changes), sparse.study(*changes), Layout(sparse.path / "run"))


def test_a_dense_cohort_passes_through(sparse):
    rows = sparse.rows()
    sparse.save(rows.assign(mask=rows["complete_mask"], labelled_frames=""))
    cases, facts = sparse.read()
    layout = Layout(sparse.path / "run")
    assert complete_cohort(cases, facts, sparse.study(), layout)[0] is cases
    assert [path.name for path in layout.path.iterdir()] == ["cache"]


def test_a_mixed_cohort_keeps_its_rows_splits_and_dense_masks(sparse):
    rows = sparse.rows()
    rows.loc[0, ["mask", "labelled_frames"]] = rows["complete_mask"][0], ""
    rows.loc[1, "complete_mask"] = ""
    sparse.save(rows)
    before, (after, facts) = sparse.read()[0], complete(sparse)
    kept = ["patient", "split", "fold", "joint", "labelled_frames", "image_file"]
    assert after[kept].equals(before[kept])
    assert list(after["reference_mm3"] > before["reference_mm3"]) == [False] + [True] * 5
    assert (facts["source"], facts["split_from_sheet"], facts["sparse_rows"]) == ("phantoms", False, [])
    _, mask = read_case(*after.iloc[0][["image_file", "mask_file"]], sparse.study().segmentation)
    assert (mask == sparse.voxels(rows["mask"][0])).all()

    table = pd.read_csv(Layout(sparse.path / "run").table_file("segmentation", "densifying"))
    assert list(table["case"]) == ["S002", "S003", "S004", "S005", "S006"]
    assert list(table["densified_all"].notna()) == [False] + [True] * 4
    assert list(table["densified_hidden"].notna()) == list(after["split"].iloc[1:] == "test")


def test_a_repeat_trains_nothing_and_changed_outlines_never_replace_those_trained_on(sparse, monkeypatch):
    first, _ = complete(sparse)
    before = [path.read_bytes() for path in first["mask_file"]]
    with monkeypatch.context() as patch:
        patch.delattr(filling, "train_slice_model")
        assert complete(sparse)[0].equals(first)

    sparse.change(sparse.rows()["mask"][0], lambda mask: sitk.BinaryDilate(mask, (1, 1, 0)))
    assert complete(sparse)[0]["reference_mm3"].iloc[0] > first["reference_mm3"].iloc[0]
    assert [path.read_bytes() for path in first["mask_file"]] == before


def test_a_changed_test_scan_leaves_the_training_masks_as_they_were(sparse, monkeypatch):
    first, _ = complete(sparse)
    is_trained_on = first["split"] == "development"
    sparse.change(first["image_file"][~is_trained_on].iloc[0], lambda scan: scan // 2)
    # As on a GPU, where no two trainings agree.
    monkeypatch.setattr(filling, "corrected", lambda mask, drawn, probability: probability > -1)
    second, _ = complete(sparse)
    assert list(second["prepared"] == first["prepared"]) == list(is_trained_on)
    assert len(list(second["mask_file"].iloc[0].parents[1].glob("review/*.png"))) == len(first)
    assert complete(sparse)[0].equals(second)


def test_the_key_tells_the_filled_masks_from_the_drawn_ones(sparse):
    case = complete(sparse)[0].iloc[0]
    assert case["mask_sha256"] == hashlib.sha256(case["mask_file"].read_bytes()).hexdigest()
    assert case["drawn_mask_file"] == sparse.path / sparse.rows()["mask"][0]


def test_other_slice_settings_fill_in_afresh(sparse, capsys):
    complete(sparse)
    complete(sparse, "segmentation.slices.epochs=2")
    assert capsys.readouterr().err.count("Training a 2D UNet++") == 2
