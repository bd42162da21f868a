import shutil

import numpy as np
import pandas as pd
import pytest

from synovia.grading.calibration import CALIBRATED
from synovia.grading.confidence import COLUMNS
from synovia.grading.metrics import PROBABILITIES


def test_grade_repeats_the_test_sets_predictions_from_a_sheet_without_labels(command, trained_run, tmp_path):
    files = trained_run.files("grading").merge(trained_run.test("grading"))
    sheet = pd.DataFrame(
        {"Id": "007", "Grey": files["grey_file"], "Doppler": files["doppler_file"], "Note": "=1+1"}
    )
    sheet.to_csv(tmp_path / "new.csv", sep=";", index=False)
    status, printed = command("grade", trained_run.path, tmp_path / "new.csv", "--out", tmp_path / "out.csv")

    assert status == 0
    assert "only seen phantoms" in printed
    graded = pd.read_csv(tmp_path / "out.csv", dtype={"Id": str})
    assert list(graded) == [*sheet, "predicted", *PROBABILITIES, *COLUMNS]
    assert (set(graded["Id"]), set(graded["Note"])) == ({"007"}, {"'=1+1"})
    np.testing.assert_allclose(graded[PROBABILITIES], files[PROBABILITIES], atol=1e-4)
    assert graded["predicted"].tolist() == files["predicted"].tolist()
    np.testing.assert_allclose(graded[CALIBRATED], files[CALIBRATED], atol=1e-4)
    assert graded["grade_range"].tolist() == files["grade_range"].tolist()


def test_the_prediction_is_the_average_of_the_folds(trained_run):
    average = trained_run.test("grading", by_fold=True).groupby("case")[PROBABILITIES].mean()
    np.testing.assert_allclose(trained_run.test("grading")[PROBABILITIES], average, atol=1e-5)


@pytest.fixture
def view(trained_run, tmp_path):
    return shutil.copy(trained_run.files("grading")["grey_file"][0], tmp_path / "view.png")


@pytest.mark.parametrize(
    ("text", "out", "message"),
    [
        ("grey\nmissing.png", "out.csv", "row 2"),
        ("grey,predicted\nview.png,1", "out.csv", "already has a column"),
        ("picture\nview.png", "out.csv", "no column is headed 'grey'"),
        ("grey\nview.png", "new.csv", "one of the inputs"),
    ],
)
def test_a_fault_of_the_whole_sheet_writes_nothing(command, trained_run, view, tmp_path, text, out, message):
    (tmp_path / "new.csv").write_text(text)
    status, printed = command("grade", trained_run.path, tmp_path / "new.csv", "--out", tmp_path / out)
    assert (status, message in printed) == (2, True)
    assert (tmp_path / "new.csv").read_text() == text
    assert not (tmp_path / "out.csv").exists()


def test_bad_rows_are_reported_and_the_rest_are_graded(command, trained_run, view, tmp_path):
    (tmp_path / "new.csv").write_text("grey,doppler\nmissing.png,\nview.png,\nnew.csv,\nview.png,missing.png")
    status, printed = command("grade", trained_run.path, tmp_path / "new.csv", "--out", tmp_path / "out.csv")
    assert (status, [f"row {row}:" in printed for row in (2, 3, 4, 5)]) == (2, [True, False, True, True])
    assert pd.read_csv(tmp_path / "out.csv")["predicted"].notna().tolist() == [False, True, False, False]
    assert [path.name for path in (tmp_path / "out-attention").iterdir()] == ["3-view.png"]


def test_a_single_view_gets_its_tested_grade_and_replaces_nothing(command, trained_run, tmp_path):
    case = trained_run.files("grading").merge(trained_run.test("grading")).query("has_doppler").iloc[0]
    grade = ["grade", trained_run.path, case["grey_file"], "--doppler", case["doppler_file"]]
    assert command(*grade, "--out", tmp_path / "out.csv")[0] == 0
    graded = pd.read_csv(tmp_path / "out.csv").iloc[0]
    assert graded[PROBABILITIES].tolist() == pytest.approx(case[PROBABILITIES].tolist(), abs=1e-4)
    (tmp_path / "out.csv").unlink()
    status, printed = command(*grade, "--out", tmp_path / "out.csv")
    assert (status, ".png exists already" in printed) == (2, True)


def test_a_small_study_promises_no_more_than_it_can(command, trained_run, view, tmp_path):
    status, printed = command(
        "grade", trained_run.path, view, "--out", tmp_path / "a.csv", "--coverage", 0.95
    )
    graded = pd.read_csv(tmp_path / "a.csv").iloc[0]
    assert (status, graded["grade_range"], pd.isna(graded["unfamiliar"])) == (0, "0 to 3", True)
    for words in (
        f"view.png: Grade {graded['predicted']}",
        "95% range 0 to 3",
        "at least 19",
        "too few patients",
    ):
        assert words in printed
    status, printed = command("grade", trained_run.path, view, "--out", tmp_path / "b.csv", "--coverage", 90)
    assert (status, "such as 0.9" in printed) == (2, True)


def test_a_run_without_a_calibration_still_grades(command, trained_run, view, tmp_path, monkeypatch):
    monkeypatch.setattr(type(trained_run), "confidence_file", lambda *_: tmp_path / "absent")
    status, printed = command(
        "grade", trained_run.path, view, "--out", tmp_path / "out.csv", "--no-attention"
    )
    assert (status, "holds no calibration" in printed) == (0, True)
    assert list(pd.read_csv(tmp_path / "out.csv")) == ["grey", "predicted", *PROBABILITIES]
