import numpy as np
import pytest
import SimpleITK as sitk

from synovia.errors import InputError


def test_phantoms_keep_every_nth_outline_beside_the_whole_truth(sparse):
    for row in sparse.rows().itertuples():
        mask, complete = sparse.voxels(row.mask), sparse.voxels(row.complete_mask)
        assert row.labelled_frames == "0, 4, 8"
        assert (mask[::4] == complete[::4]).all()
        assert mask.sum() == complete[::4].sum() < complete.sum()


def test_sparse_masks_are_a_problem_unless_they_will_be_filled_in(sparse):
    with pytest.raises(InputError, match=r"row 7: .* only 3 separate frame\(s\) of 12.*'synovia densify'"):
        sparse.read("segmentation.densify=false")
    cases, facts = sparse.read()
    assert set(cases["labelled_frames"]) == {"0 4 8"}
    assert "6 of 6 masks" in facts["notices"][0]


def test_each_row_may_count_from_1_list_nothing_or_be_dense(sparse):
    rows = sparse.rows()
    rows["labelled_frames"] = ["1; 5; 9; 12", "", "", "all", "1-12", "0,4,8"]
    rows.loc[2, "mask"] = rows.loc[2, "complete_mask"]
    sparse.save(rows)
    outlined = " ".join(map(str, np.flatnonzero(sparse.voxels(rows["mask"][1]).any(axis=(1, 2)))))
    cases, facts = sparse.read()
    assert list(cases["labelled_frames"]) == ["0 4 8 11", outlined, "", "", "", "0 4 8"]
    assert facts["sparse_rows"] == [2, 3, 7]


def test_frames_are_typed_as_the_file_counts_and_returned_upright(sparse):
    rows = sparse.rows()
    for name in rows.loc[1, ["image", "mask", "complete_mask"]]:
        sparse.change(name, lambda image: sitk.DICOMOrient(image, "LPI"))
    rows.loc[1, "labelled_frames"] = "3, 7, 11"
    sparse.save(rows)
    assert set(sparse.read()[0]["labelled_frames"]) == {"0 4 8"}


def test_faults_in_the_optional_columns_are_reported_together(sparse):
    rows = sparse.rows().assign(doppler=["nowhere.nii", *[""] * 5])
    rows.loc[1:2, "labelled_frames"] = ["0, 2", "some"]
    rows.loc[3:4, "complete_mask"] = ["volumes.csv", ""]
    sparse.save(rows)
    with pytest.raises(InputError, match="4 problems") as error:
        sparse.read()
    for fault in (
        "row 2: doppler",
        "row 3: labelled_frames does not fit",
        "row 4: labelled_frames is",
        "row 5",
    ):
        assert fault in str(error.value)


def test_an_empty_mask_among_sparse_ones_is_pointed_out(sparse):
    rows = sparse.rows().assign(labelled_frames="")
    sparse.change(rows["mask"][2], lambda mask: mask * 0)
    sparse.save(rows)
    assert "empty and list no frames, the first in row 4" in sparse.read()[1]["notices"][1]


def keep_only(sparse, name, kept):
    def change(mask):
        voxels = np.zeros(mask.GetSize()[::-1], np.uint8)
        voxels[kept] = sitk.GetArrayFromImage(mask)[kept]
        changed = sitk.GetImageFromArray(voxels)
        changed.CopyInformation(mask)
        return changed

    sparse.change(name, change)


def test_a_mask_that_is_sparse_along_another_axis_is_not_taken_for_dense(sparse):
    rows = sparse.rows()
    sparse.save(rows.assign(mask=rows["complete_mask"], labelled_frames=""))
    keep_only(sparse, rows["complete_mask"][2], np.s_[:, :, ::4])
    with pytest.raises(InputError, match=r"row 4: .* separate slices along axis 2.* Set sweep_axis: 2"):
        sparse.read()
    cases, facts = sparse.read("segmentation.sweep_axis=2")
    assert facts["sparse_rows"] == [4]
    assert {int(frame) % 4 for frame in cases["labelled_frames"][4].split()} == {0}


def test_a_small_mask_among_complete_ones_is_not_filled_in_on_a_guess(sparse):
    rows = sparse.rows()
    dense = rows.assign(mask=rows["complete_mask"], labelled_frames="")
    keep_only(sparse, rows["complete_mask"][2], np.s_[6])
    sparse.save(dense)
    with pytest.raises(InputError, match=r"row 4: .* could be sparse"):
        sparse.read()
    sparse.save(dense.assign(labelled_frames=["", "", "all", "", "", ""]))
    assert sparse.read()[1]["sparse_rows"] == []

    dense.loc[0, ["mask", "labelled_frames"]] = rows.loc[0, ["mask", "labelled_frames"]]
    sparse.save(dense)
    _, facts = sparse.read()
    assert facts["sparse_rows"] == [2, 4]
    assert "by shape alone for row 4" in facts["notices"][0]
    assert "count as complete" in facts["notices"][1]
