import shutil

import pandas as pd
import pytest
from PIL import Image

from synovia import InputError, Run, evaluating
from synovia.evaluating import evaluate_run
from synovia.preparing import prepare_run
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


@pytest.mark.parametrize(("half", "score"), [("segmentation", "scan_dice"), ("grading", "calibrated_p2")])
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


@pytest.fixture(scope="module")
def untrained(own_study, tmp_path_factory):
    """A run that passes for finished, which is enough for all that comes before the scoring."""
    study = own_study("segmentation=null", "grading.metadata=crp", "grading.columns.crp=age")
    run = prepare_run(study, tmp_path_factory.mktemp("untrained"))
    for job in run.study.jobs():
        run.fold(*job).folder.mkdir(parents=True)
        run.fold(*job).history.write_text("kept,validation_score\nTrue,0.5")
    run.write_record(run.record | {"finished": True})
    return Run(run.path)


@pytest.fixture
def views(untrained, tmp_path, monkeypatch):
    """The run's cases and files. Beside them lies ``new.png``, which it was not trained on."""
    monkeypatch.setattr(evaluating, "score_and_analyse", lambda *_: None)
    monkeypatch.setattr(Run, "test", lambda *_: pd.DataFrame(columns=["model"]))
    views = untrained.files("grading").merge(untrained.cases("grading"))
    shutil.copy(views.query("split == 'test'")["grey_file"].iloc[0], tmp_path / "new.png")
    return views


@pytest.mark.parametrize(("column", "copy"), [("grey", "a.bmp"), ("grey", "a.jpg"), ("doppler", "a.jpg")])
def test_a_picture_from_training_is_refused_in_any_format(untrained, views, tmp_path, column, copy):
    Image.open(views.query("fold == 1 and has_doppler")[f"{column}_file"].iloc[0]).save(tmp_path / copy)
    (tmp_path / "new.csv").write_text(f"patient,grey,grade\nA,new.png,1\nB,{copy},2")
    with pytest.raises(InputError, match="row 3: the models were trained on"):
        evaluate_run(untrained, tmp_path / "new.csv", tmp_path / "out")
    assert not any((tmp_path / "out").iterdir())


def test_what_could_mislead_is_a_warning(untrained, views, tmp_path, capsys):
    patient = pd.read_csv(untrained.splits_file("grading")).query("fold == 1")["patient"].iloc[0]
    (tmp_path / "new.csv").write_text(f"patient,grey,grade,age\n{' '.join(patient.lower())},new.png,1,50")
    run = Run(shutil.copytree(untrained.path, tmp_path / "run", ignore=shutil.ignore_patterns("cache")))
    record = evaluate_run(run, tmp_path / "new.csv", tmp_path / "out").record["grading"]
    printed = capsys.readouterr().err
    for warning in "grey-scale alone", "would go unnoticed", "id was also in training":
        assert warning in printed
    assert "new.csv" not in str(record)
    assert record["known_patients"] == 1


def test_a_run_that_was_sent_without_its_key_can_be_evaluated(untrained, views, tmp_path, capsys):
    (tmp_path / "new.csv").write_text("patient,grey,grade\nA,new.png,1")
    run = Run(shutil.copytree(untrained.path, tmp_path / "run", ignore=shutil.ignore_patterns("splits.csv")))
    assert len(evaluate_run(run, tmp_path / "new.csv", tmp_path / "out").cases("grading")) == 1
    assert "splits.csv is missing" in capsys.readouterr().err


def test_a_setting_of_the_trained_models_cannot_change(untrained, example, tmp_path):
    with pytest.raises(InputError, match="the models are trained"):
        evaluate_run(untrained, example / "images.csv", tmp_path, ["grading.size=96"])
