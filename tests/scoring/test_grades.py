import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from synovia.grading.intervals import score_estimates


@pytest.fixture
def cases():
    rng = np.random.default_rng(0)
    grade = np.arange(40) % 4
    shares = rng.dirichlet(np.ones(4), 40) * 0.7 + 0.3 * np.eye(4)[grade]
    patients = np.repeat(["007", "07", "7", "NA", "a", "b", "c", "d"], 5)
    table = pd.DataFrame({"patient": patients, "grade": grade, "predicted": shares.argmax(axis=1)})
    return table.join(pd.DataFrame(shares).add_prefix("p"))


@pytest.fixture
def score_table(score, tmp_path):
    def run(table, *options, **csv):
        table.to_csv(tmp_path / "grades.csv", index=False, **csv)
        return score("grades", tmp_path / "grades.csv", *options)

    return run


@pytest.mark.parametrize("csv", [{}, {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"}])
def test_scores_agree_with_scikit_learn_and_intervals_with_the_book(score_table, cases, csv):
    status, result, _ = score_table(cases, **csv)
    pair = cases["grade"], cases["predicted"]
    expected = {
        "n_rows": 40,
        "n_patients": 8,
        "kappa_quadratic": metrics.cohen_kappa_score(*pair, weights="quadratic"),
        "accuracy": metrics.accuracy_score(*pair),
        "macro_f1": metrics.f1_score(*pair, average="macro"),
        "mae": metrics.mean_absolute_error(*pair),
        "auc": metrics.roc_auc_score(pair[0], cases.filter(regex=r"p\d"), multi_class="ovr"),
    }
    assert (status, {key: result[key] for key in expected}) == (0, pytest.approx(expected))
    book = score_estimates(cases)["kappa_quadratic"]
    assert result["intervals"]["kappa_quadratic"] == pytest.approx([book.low, book.high])


def test_own_headings_and_no_probabilities(score_table, cases):
    own = cases.iloc[:, :3].set_axis(["Study ID", "grade", "AI"], axis="columns")
    status, _, messages = score_table(own)
    assert (status, "--column" in messages) == (2, True)
    _, result, _ = score_table(own, "--column", "patient=Study ID", "--column", "predicted=AI")
    assert (result["n_patients"], "auc" in result) == (8, False)
    assert "Did you mean 'patient'" in score_table(own, "--column", "pateint=Study ID")[2]


def test_an_undefined_kappa_is_null(score_table, cases):
    status, result, messages = score_table(cases.iloc[:, :3].assign(grade=2, predicted=2))
    assert (status, result["accuracy"], "undefined" in messages) == (0, 1, True)
    assert result["kappa_quadratic"] is result["intervals"]["kappa_quadratic"] is None


def test_every_bad_cell_is_named_at_once(score_table, cases):
    table = cases.astype(object)
    faults = [("grade", "4"), ("predicted", "1-2"), ("grade", ""), ("patient", ""), ("p1", "nan"), ("p2", 1)]
    for row, (column, cell) in enumerate(faults):
        table.loc[row, column] = cell
    status, result, messages = score_table(table)
    assert (status, result) == (2, None)
    assert all(f"row {row}:" in messages for row in range(2, 8))
    assert "needs p0, p1, p2 and p3" in score_table(cases.drop(columns="p3"))[2]
