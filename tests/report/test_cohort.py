import numpy as np
import pytest

from synovia.report.cohort import Cohort
from synovia.runs import write_table


def test_a_single_split_names_its_validation_patients(tmp_path, make_run):
    table = Cohort(make_run(tmp_path, "grading.folds=1", external_patients=2), "grading").split_table()
    assert table[["Patients", "Views"]].to_numpy().tolist() == [[8, 24], [4, 12], [6, 18], [2, 6]]
    assert table["Used for"][1] == "Validation"


def test_traits_count_empty_cells_and_skip_empty_columns(tmp_path, make_run):
    traits = {"joint": ["MCP", "NA", None], "age": [40, 60, "90+"], "vendor": [None]}
    cohort = Cohort(make_run(tmp_path, traits=traits), "segmentation")
    assert cohort.trait_table().to_numpy().tolist()[:3] == [
        [trait, value, "14 (33%)", "4 (33%)", "4 (33%)", "6 (33%)"]
        for trait, value in (("Joint", "MCP"), ("", "NA"), ("", "Not recorded"))
    ]
    assert "Vendor" not in set(cohort.trait_table()["Trait"])
    assert cohort.patient_table().iloc[0].tolist() == ["Age, years", "Mean ± SD", *["50.0 ± 0.0"] * 4]


def test_a_patient_counts_once_however_many_views(tmp_path, make_run):
    run = make_run(tmp_path, "segmentation=null", external_patients=2)
    cases = run.cases("grading").drop([1, 2])  # the first patient has one view, the others three
    cases["age"] = np.where(cases["patient"] == "P000", 82, 50)
    cases["sex"] = ["F", None, "f", "F", "F", "M", "F", *["M"] * 36, None, None, None]
    write_table(cases, run.cases_file("grading"))
    table = Cohort(run, "grading").patient_table()
    assert [heading.split("\u00a0")[-1] for heading in table.columns[2:]] == ["16)", "4)", "4)", "6)", "2)"]
    assert dict(table.iloc[:, 1:3].to_numpy()) == {
        "Mean ± SD": "52.0 ± 8.0",
        "Median": "50",
        "Quartiles": "50 to 50",
        "F": "2 (12%)",
        "M": "12 (75%)",
        "Not recorded": "1 (6%)",
        "More than one": "1 (6%)",
    }


def test_rare_values_are_gathered_and_still_add_up(tmp_path, make_run):
    run = make_run(tmp_path, traits={"joint": [f"note {number}" for number in range(30)]})
    joints = Cohort(run, "segmentation").trait_table().iloc[:9]
    assert joints["Value"].iloc[-1] == "All others"
    assert sum(int(cell.split()[0]) for cell in joints.iloc[:, 2]) == 42


def test_spellings_are_one_value_under_the_commonest(tmp_path, make_run):
    traits = {"joint": ["Left knee", "left  KNEE", "Left knee"], "frequency_mhz": [9, 12.5, 18]}
    cohort = Cohort(make_run(tmp_path, traits=traits), "grading")
    assert set(cohort.levels("joint", cohort.cases)) == {"Left knee"}
    assert list(cohort.levels("frequency_mhz", cohort.cases[5:]).cat.categories) == ["9", "12.5", "18"]


@pytest.mark.parametrize("other", [3, 41], ids=["fold", "split"])
def test_a_shared_patient_is_reported(tmp_path, make_run, other):
    run = make_run(tmp_path)
    assert Cohort(run, "segmentation").separation().startswith("No patient")
    cases = run.cases("segmentation")
    cases.loc[other, "patient"] = cases.loc[0, "patient"]
    write_table(cases, run.cases_file("segmentation"))
    assert "share 1 patient" in Cohort(run, "segmentation").separation()


@pytest.mark.parametrize(
    ("column", "values"), [("joint", ["15", "15 MHz", "All others"]), ("frequency_mhz", ["15", "All others"])]
)
def test_text_that_belongs_to_one_patient_is_not_printed(tmp_path, make_run, column, values):
    run = make_run(tmp_path, traits={column: ["4471203 left"] * 3 + ["15", "15 MHz", "15"] * 13})
    assert Cohort(run, "segmentation").trait_table()["Value"].tolist()[: len(values)] == values
