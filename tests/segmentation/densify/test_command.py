import pandas as pd
import pytest
import SimpleITK as sitk
from PIL import Image, ImageColor

from synovia.data.cohorts import ALL_HELD_OUT
from synovia.errors import InputError
from synovia.pictures import CYAN, YELLOW
from synovia.runs import Layout
from synovia.segmentation.cohort import read_cohort
from synovia.segmentation.densify import filling
from synovia.segmentation.densify.command import densify_study
from synovia.segmentation.densify.completing import complete_cohort
from synovia.study import load_study


def test_the_output_runs_as_a_study_and_keeps_what_the_user_gave(sparse, folder_at, tmp_path):
    rows = sparse.rows().assign(notes="=007")
    for name in [*rows["mask"], *rows["complete_mask"]]:
        sparse.change(name, lambda mask: mask * 3)
    for name in rows.loc[1, ["image", "mask", "complete_mask"]]:
        sparse.change(name, lambda image: sitk.DICOMOrient(image, "PLI"))
    rows.loc[1, "labelled_frames"] = "4, 8, 12"
    sparse.save(rows.rename(columns={"mask": "My outline"}))
    changes = ["segmentation.columns.mask=my outline", "segmentation.mask_values=3"]
    before, _ = sparse.read(*changes)
    inputs = {path: path.read_bytes() for path in sparse.path.rglob("*.*")}

    study = load_study(densify_study(sparse.study(*changes), tmp_path / "out"), ["seed=5"])
    assert inputs == {path: path.read_bytes() for path in sparse.path.rglob("*.*")}
    out = folder_at(tmp_path / "out")
    assert set(out.rows()["notes"]) == {"'=007"}
    assert set(out.rows()["mask_origin"]) == {"model-labelled"}
    for row, (given, made) in enumerate(zip(rows["mask"], out.rows()["My outline"], strict=True)):
        drawn = slice(3 if row == 1 else 0, None, 4)
        assert (3 * out.voxels(made)[drawn] == sparse.voxels(given)[drawn]).all()
        assert out.voxels(made).sum() > out.voxels(made)[drawn].sum()
    colours = {colour for _, colour in Image.open(out.path / "review/V001_1.png").getcolors(2**24)}
    assert {ImageColor.getrgb(YELLOW), ImageColor.getrgb(CYAN)} <= colours

    layout = Layout(tmp_path)
    cases, facts = read_cohort(study.segmentation.sheet, study.segmentation, study.seed, layout)
    assert cases[["split", "labelled_frames"]].equals(before[["split", "labelled_frames"]])
    assert complete_cohort(cases, facts, study, layout)[0] is cases
    assert layout.pictures_file("segmentation", "densifying").exists()
    assert pd.read_csv(layout.table_file("segmentation", "densifying"))["densified_all"].count() == 6


def test_no_held_out_outline_and_no_complete_mask_shapes_a_development_mask(
    sparse, folder_at, tmp_path, monkeypatch
):
    models, train = [], filling.train_slice_model

    def train_and_keep(*arguments, **options):
        models.append(train(*arguments, **options))
        return models[-1]

    monkeypatch.setattr(filling, "train_slice_model", train_and_keep)
    rows = sparse.rows()
    rows["split"] = rows["patient"].map({"V001": "test", "V002": "external"}).fillna("")
    sparse.save(rows)
    first = folder_at(densify_study(sparse.study(), tmp_path / "first").parent)
    for name in [*rows["mask"][rows["split"] != ""], *rows["complete_mask"]]:
        sparse.change(name, lambda mask: sitk.BinaryDilate(mask, (3, 3, 0)))
    second = folder_at(densify_study(sparse.study(), tmp_path / "second").parent)

    weights, again = (model.network.state_dict() for model in models)
    assert all(weights[name].equal(again[name]) for name in weights)
    is_same = [(first.voxels(name) == second.voxels(name)).all() for name in first.rows()["mask"]]
    assert is_same == list(rows["split"] == "")


def test_a_patient_who_taught_cannot_move_to_the_test_set_even_renamed(sparse, folder_at, tmp_path):
    out = folder_at(densify_study(sparse.study(), tmp_path / "out").parent)
    rows = out.rows()
    teacher = rows["patient"] == rows.query("split == 'train'")["patient"].iloc[0]
    rows.loc[teacher, ["patient", "split"]] = ["somebody", "test"]
    out.save(rows[["patient", "image", "mask", "split"]])
    with pytest.raises(InputError, match="'somebody' is in the test set, but their outlines taught"):
        out.read()

    # As a new cohort that is only scored, nobody is trained on, so nothing can leak.
    settings = out.study().segmentation.model_copy(update=ALL_HELD_OUT | {"densify": False})
    assert set(read_cohort(out.sheet, settings, 0, Layout(tmp_path))[0]["split"]) == {"test"}


def test_nothing_is_replaced_unasked_and_inputs_never(sparse, tmp_path):
    out = densify_study(sparse.study(), tmp_path / "out").parent
    with pytest.raises(InputError, match="exists already"):
        densify_study(sparse.study(), out)
    assert densify_study(sparse.study(), out, overwrite=True).exists()
    with pytest.raises(InputError, match=r"V001_1\.nii\.gz is one of the inputs"):
        densify_study(sparse.study(), sparse.path, overwrite=True)
    (out / "study.yml").write_text("base: demo")
    with pytest.raises(InputError, match=r"study\.yml is one of the inputs"):
        densify_study(sparse.study(), out, overwrite=True)


def test_dense_masks_and_too_few_outlines_are_refused(sparse, tmp_path):
    rows = sparse.rows()
    sparse.save(rows.assign(mask=rows["complete_mask"], labelled_frames=""))
    with pytest.raises(InputError, match="nothing to fill in"):
        densify_study(sparse.study(), tmp_path / "out")
    sparse.save(rows)
    for name in rows["mask"][1:]:
        sparse.change(name, lambda mask: mask * 0)
    with pytest.raises(InputError, match="needs two"):
        densify_study(sparse.study(), tmp_path / "out")
