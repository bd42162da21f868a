import shutil

import numpy as np
import pandas as pd
import pytest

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
    assert list(graded) == [*sheet, "predicted", *PROBABILITIES]
    assert (set(graded["Id"]), set(graded["Note"])) == ({"007"}, {"'=1+1"})
    np.testing.assert_allclose(graded[PROBABILITIES], files[PROBABILITIES], atol=1e-4)
    assert graded["predicted"].tolist() == files["predicted"].tolist()


def test_the_prediction_is_the_average_of_the_folds(trained_run):
    average = trained_run.test("grading", by_fold=True).groupby("case")[PROBABILITIES].mean()
    np.testing.assert_allclose(trained_run.test("grading")[PROBABILITIES], average, atol=1e-5)


@pytest.mark.parametrize(
    ("text", "out", "message"),
    [
        ("grey\nview.png\nmissing.png", "out.csv", "row 3"),
        ("grey\nview.png\nnew.csv", "out.csv", "row 3"),
        ("grey,predicted\nview.png,1", "out.csv", "already has a column"),
        ("picture\nview.png", "out.csv", "no column is headed 'grey'"),
        ("grey\nview.png", "new.csv", "one of the inputs"),
    ],
)
def test_a_fault_writes_nothing(command, trained_run, tmp_path, text, out, message):
    shutil.copy(trained_run.files("grading")["grey_file"][0], tmp_path / "view.png")
    (tmp_path / "new.csv").write_text(text)
    status, printed = command("grade", trained_run.path, tmp_path / "new.csv", "--out", tmp_path / out)
    assert (status, message in printed) == (2, True)
    assert (tmp_path / "new.csv").read_text() == text
    assert not (tmp_path / "out.csv").exists()
