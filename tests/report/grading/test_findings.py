"""Planted effects are found, in the right direction, and nothing else is."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from synovia.grading.metrics import prediction_table
from synovia.report.cohort import Cohort
from synovia.report.grading import charts, performance, reference
from synovia.report.grading.errors import Errors
from synovia.report.grading.experiments import Experiments
from synovia.report.grading.results import GradingResults
from synovia.report.grading.subgroups import Subgroups
from synovia.runs import write_table


@pytest.fixture
def grading_run(tmp_path, make_run):
    return lambda *changes, **options: make_run(
        tmp_path, "segmentation=null", *changes, test_patients=24, **options
    )


def spoil(run, path, where="grade >= 0"):
    """Make the predictions in a file the reverse of the truth, for the cases that match ``where``."""
    scores, cases = pd.read_csv(path), run.cases("grading").set_index("case")
    chosen = scores["case"].isin(cases.query(where).index)
    scores.loc[chosen, "predicted"] = 3 - scores["case"].map(cases["grade"])
    write_table(scores, path)


@pytest.mark.parametrize(
    ("spoilt", "finding"),
    [
        ("swin_t+ordinal_weight=0", "κ rises with the ordinal term"),
        ("swin_t", "κ falls with the ordinal term"),
    ],
)
def test_an_experiment_is_reported_whichever_way_it_falls(grading_run, spoilt, finding):
    run = grading_run("grading.ordinal_weights=0")
    spoil(run, run.test_file("grading", spoilt))
    lead, out_of_fold, *_ = Experiments(GradingResults(run)).finding()
    assert finding in lead
    assert "no change is shown" in out_of_fold


def test_lambda_is_chosen_on_validation_data_and_can_give_the_headline(grading_run, shown):
    run, model = (
        grading_run("grading={ordinal_weights: [0, 1], experiment_folds: all}"),
        "swin_t+ordinal_weight=1",
    )
    for fold in (1, 2):
        path = run.fold("grading", model, fold).history
        write_table(pd.read_csv(path).assign(validation_score=0.9), path)
    spoil(run, run.test_file("grading", model))
    results = GradingResults(run)
    Experiments(results).show_search()
    assert "λ = 1 scores highest on validation data. That model gives" in shown[0]
    assert "Swin-T (λ = 1)" in performance.out_of_fold_comparison(results)[0]


def test_the_answer_owns_up_to_a_search_and_to_an_upper_bound(tmp_path, make_run):
    for change, words in (("ordinal_weights=1", "only searches over λ"), ("lesion_crop=true", "upper bound")):
        run = make_run(tmp_path / change, "segmentation=null", f"grading.{change}")
        assert words in " ".join(Experiments(GradingResults(run)).finding())


def test_lambdas_are_compared_on_the_folds_that_they_share(grading_run):
    search = Experiments(GradingResults(grading_run("grading.ordinal_weights=0"))).search
    assert search.to_dict() == pytest.approx({"0": 0.6 - 0.02, "0.5": 0.7 - 0.02})  # fold 1's peaks


def test_inputs_are_compared_on_the_same_views(grading_run):
    run = grading_run("grading.compare_inputs=true")
    with_doppler = set(run.cases("grading").query("has_doppler")["case"])
    for arms in Experiments(GradingResults(run)).sets["inputs"].values():
        grey, doppler, fused = (set(cases["case"]) for cases in arms.values())
        assert grey == doppler == fused <= with_doppler


def test_a_failing_subgroup_is_found_under_either_spelling(grading_run, shown):
    run = grading_run(traits={"joint": ["knee", "MCP", "Knee"], "plane": ["long"] * 4 + ["short"] * 4})
    spoil(run, run.test_file("grading", "swin_t"), "joint == 'MCP'")
    subgroups = Subgroups(GradingResults(run))
    assert "differ by joint." in subgroups.finding()[0]
    assert "No difference is shown by plane." in subgroups.finding()
    subgroups.show("joint")
    assert "is higher for “Knee” than for “MCP”" in shown[0]
    assert "48 views, 24 patients" in shown[1]


def test_the_lead_on_subgroups_names_what_could_not_be_compared(grading_run):
    run = grading_run(traits={"plane": ["long", "short"]})
    assert (
        "too few data to compare by joint, vendor or frequency" in Subgroups(GradingResults(run)).finding()[0]
    )


def test_the_roc_caption_accounts_for_a_missing_interval(tmp_path, make_run, shown):
    performance.show_roc(GradingResults(make_run(tmp_path, "segmentation=null", test_patients=4)))
    assert re.search(r"Grade 0: [\d.]+ -->", shown[0])
    assert "too few patients have the grade" in shown[0]


def test_the_drop_is_test_minus_external(grading_run, shown):
    run = grading_run("grading.backbones=resnet50,swin_t", external_patients=20)
    spoil(run, run.test_file("grading", "swin_t"), "split == 'external'")
    performance.show_drop(GradingResults(run))
    assert "Swin-T is lower on the external test" in shown[0]
    assert "is larger than that of ResNet-50" in shown[0]


def test_overconfidence_and_a_lean_are_named(grading_run):
    run = grading_run()
    path = run.test_file("grading", "swin_t")
    tested = pd.read_csv(path)
    write_table(tested.assign(**prediction_table(np.eye(4)[[3] * len(tested)])), path)
    results = GradingResults(run)
    assert "is 100%, and it is right in 25% of views. It is too sure" in performance.calibration(results)
    assert "too high: its grade minus the reference averages 1.500" in Errors(results).lean()


def test_a_calibrated_model_lies_on_the_diagonal():
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet(np.ones(4) / 2, 6000)
    truth = rng.multinomial(1, probabilities).argmax(axis=1)
    points = charts.calibration_points(
        prediction_table(probabilities).assign(grade=truth, patient=np.arange(6000) // 100)
    )
    assert [right.value for right in points.values()] == pytest.approx(list(points), abs=0.04)


def test_causes_are_counted_for_errors_only(grading_run, shown):
    run = grading_run(traits={"error_cause": ["Shadow", "shadow", None]})
    wrong = run.test("grading").query("grade != predicted")
    Errors(GradingResults(run)).show_causes()
    assert f'Shadow</td><td class="short number">{wrong["error_cause"].count()}<' in shown[0]
    assert f'Not recorded</td><td class="short number">{wrong["error_cause"].isna().sum()}<' in shown[0]


def test_readers_are_compared_on_the_views_that_both_graded(grading_run, shown):
    traits = {"reader_1": [0, 1, 2, 3, None], "reader_2": [0, 2, None, 3, None], "reader_3": [None] * 4 + [1]}
    cohort = Cohort(grading_run(traits=traits), "grading")
    both = cohort.cases.dropna(subset=["reader_1", "reader_2"])
    kappa = cohen_kappa_score(both["reader_1"], both["reader_2"], labels=range(4), weights="quadratic")
    reference.show_agreement(cohort)
    assert list(reference.reader_pairs(cohort.cases)) == [(1, 2)]
    assert f"Simulated readers 1 and 2 agree with a quadratic κ of {kappa:.3f}" in shown[0]
    assert f"on {len(both)} views" in shown[0]
    assert "grade 1 against 2" in shown[0]
