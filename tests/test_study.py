import pytest

from synovia import InputError
from synovia.study import load_study


def write(folder, text):
    (folder / "study.yml").write_text(text)
    return folder / "study.yml"


def test_the_paper_recipe_has_the_papers_settings():
    study = load_study("paper")
    outlines, grades = study.segmentation, study.grading
    assert (outlines.size, outlines.feature_size, outlines.window) == ((64, 256, 256), 48, 7)
    assert (outlines.optimiser, outlines.learning_rate, outlines.weight_decay) == ("adam", 1e-4, 1e-4)
    assert (outlines.epochs, outlines.batch_size, outlines.folds, outlines.patience) == (50, 1, 6, None)
    assert round(outlines.test_share * 102) == 30
    assert (grades.optimiser, grades.learning_rate, grades.weight_decay) == ("adamw", 1e-4, 0.05)
    assert (grades.epochs, grades.batch_size, grades.folds, grades.patience) == (100, 32, 5, 12)
    assert (grades.size, grades.schedule, grades.ordinal_weight) == (224, "cosine", 0.5)
    assert round(grades.test_share * 312) == round(grades.external_share * 312) == 47


def test_a_section_that_is_left_out_is_not_run_and_paths_follow_the_file(tmp_path):
    study = load_study(write(tmp_path, "base: demo\ngrading: {sheet: 'sheets\\a.csv', learning_rate: 1e-3}"))
    assert study.halves == ["grading"]
    assert study.grading.sheet == tmp_path / "sheets/a.csv"
    assert study.grading.learning_rate == 0.001
    assert study.grading.size == load_study("demo").grading.size


def test_a_sheet_set_on_a_recipe_leaves_the_phantom_half_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = load_study("demo", ["segmentation.sheet=scans #2.csv"])
    assert study.halves == ["segmentation"]
    assert study.segmentation.sheet == tmp_path / "scans #2.csv"


@pytest.mark.parametrize(
    ("change", "key", "expected"),
    [
        ("epochs=5", "epochs", 5),
        ("networks=UNet3D", "networks", ["unet3d"]),
        ("networks=[unet3d, unet3d, swindaf3d]", "networks", ["unet3d", "swindaf3d"]),
        ("size=8,16,32", "size", (8, 16, 32)),
        ("mask_values=1,2", "mask_values", [1, 2]),
        ("columns.patient=Study ID", "columns", {"patient": "Study ID"}),
        ("patience=null", "patience", None),
    ],
)
def test_set_changes_one_setting(change, key, expected):
    study = load_study("demo", [f"segmentation.{change}"])
    assert getattr(study.segmentation, key) == expected
    assert study.grading == load_study("demo").grading


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("grading: {epocs: 3}", "'grading.epocs' is not a setting. Did you mean 'epochs'"),
        ("gradng: {}", "Did you mean 'grading'"),
        ("grading: {epochs: 0}", "'grading.epochs' is 0"),
        ("grading: {size: 150}", "multiple of 4"),
        ("segmentation: {size: [8, 8]}", "a number for each axis"),
        ("segmentation: {sweep_axis: 1}", "different axes"),
        ("segmentation: {auto: [width]}", "'segmentation.auto' is 'width'"),
        ("base: papr\ngrading: {}", "Did you mean 'paper'"),
        ("base: demo", "nothing to run"),
        ("grading: {}\ngrading: {}", "'grading' is set twice"),
        ("grading: {sheet: a.csv}\nsegmentation: {}", "phantoms are never mixed"),
        ("grading: [", "not valid YAML"),
        ("patient,grey,grade", "not a study file"),
    ],
)
def test_a_fault_names_the_file_and_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as error:
        load_study(write(tmp_path, text))
    assert "study.yml" in str(error.value)
