import shutil

import pandas as pd
import pytest
from PIL import Image

from synovia import InputError
from synovia.evaluating import evaluate_run
from synovia.report.book import build_book

SHEETS = {"segmentation": "volumes.csv", "grading": "images.csv"}


def new_sheet(run, half, example, path, split="test"):
    """The rows of one split, as another clinic's sheet."""
    rows = pd.read_csv(run.splits_file(half)).query(f"split == '{split}'")["row"] - 2
    sheet = pd.read_csv(example / SHEETS[half]).iloc[rows].drop(columns="source")
    for column in sheet.columns.intersection(["image", "mask", "grey", "doppler"]):
        sheet[column] = f"{example}/" + sheet[column]
    sheet.to_csv(path, index=False)
    return path


@pytest.mark.parametrize(("half", "score"), [("segmentation", "scan_dice"), ("grading", "p2")])
def test_the_old_test_set_scores_as_before(trained_run, example, tmp_path, half, score):
    sheet = new_sheet(trained_run, half, example, tmp_path / "new.csv")
    before = {path: path.stat().st_mtime_ns for path in trained_run.path.rglob("*")}
    run = evaluate_run(trained_run, sheet, tmp_path / "out", [f"{half}.dataset=Clinic B"])

    expected = trained_run.test(half).query("split == 'test'")[score]
    assert run.test(half)[score].tolist() == pytest.approx(expected.tolist(), abs=1e-4)
    assert run.best_model(half) == trained_run.best_model(half)
    assert before == {path: path.stat().st_mtime_ns for path in trained_run.path.rglob("*")}
    with pytest.raises(InputError, match="holds no model"):
        run.require(half)

    first = build_book(run).read_text("utf-8")
    assert "On “Clinic B”" in first
    assert "trained and chosen on phantoms" in first
    assert not any("<image" in page.read_text("utf-8") for page in run.book.glob("*.html"))


def test_a_picture_from_training_is_refused_in_any_format(trained_run, example, tmp_path):
    picture = trained_run.files("grading").merge(trained_run.cases("grading")).query("fold == 1").iloc[0]
    Image.open(picture["grey_file"]).save(tmp_path / "copy.bmp")
    shutil.copy(
        trained_run.test("grading").merge(trained_run.files("grading"))["grey_file"][0], tmp_path / "new.png"
    )
    (tmp_path / "new.csv").write_text("patient,grey,grade\nA,new.png,1\nB,copy.bmp,2")
    with pytest.raises(InputError, match="row 3: the models were trained on"):
        evaluate_run(trained_run, tmp_path / "new.csv", tmp_path / "out")
    assert not any((tmp_path / "out").iterdir())


def test_a_setting_of_the_trained_models_cannot_change(trained_run, example, tmp_path):
    with pytest.raises(InputError, match="the models are trained"):
        evaluate_run(trained_run, example / "images.csv", tmp_path, ["grading.size=96"])
