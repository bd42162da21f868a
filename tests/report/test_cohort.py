import pytest

from synovia.report.cohort import Cohort
from synovia.runs import write_table


def test_a_single_split_names_its_validation_patients(tmp_path, make_run):
    table = Cohort(make_run(tmp_path, "grading.folds=1", external_patients=2), "grading").split_table()
    assert table[["Patients", "Views"]].to_numpy().tolist() == [[8, 24], [4, 12], [6, 18], [2, 6]]
    assert table["Used for"][1] == "Validation"


def test_traits_count_empty_cells_and_skip_empty_columns(tmp_path, make_run):
    traits = {"joint": ["MCP", "NA", None], "age": [40, 60, "90+"], "vendor": [None]}
    table = Cohort(make_run(tmp_path, traits=traits), "segmentation").trait_table()
    assert table.to_numpy().tolist() == [
        ["Joint", "MCP", "8 (33%)", "6 (33%)"],
        ["", "NA", "8 (33%)", "6 (33%)"],
        ["", "Not recorded", "8 (33%)", "6 (33%)"],
        ["Age, years", "Median (quartiles)", "50 (40 to 60)", "50 (40 to 60)"],
        ["", "No number given", "8 (33%)", "6 (33%)"],
    ]


def test_rare_values_are_gathered_and_still_add_up(tmp_path, make_run):
    run = make_run(tmp_path, traits={"diagnosis": [f"note {number}" for number in range(30)]})
    table = Cohort(run, "segmentation").trait_table()
    assert len(table) == 9
    assert sum(int(cell.split()[0]) for cell in table.iloc[:, 2]) == 24


@pytest.mark.parametrize("other", [3, 41], ids=["fold", "split"])
def test_a_shared_patient_is_reported(tmp_path, make_run, other):
    run = make_run(tmp_path)
    assert Cohort(run, "segmentation").separation().startswith("No patient")
    cases = run.cases("segmentation")
    cases.loc[other, "patient"] = cases.loc[0, "patient"]
    write_table(cases, run.cases_file("segmentation"))
    assert "share 1 patient" in Cohort(run, "segmentation").separation()


def test_text_that_belongs_to_one_patient_is_not_printed(tmp_path, make_run):
    run = make_run(tmp_path, traits={"joint": ["4471203 left"] * 3 + ["MCP"] * 39})
    assert Cohort(run, "segmentation").trait_table()["Value"].tolist() == ["MCP", "All others"]
