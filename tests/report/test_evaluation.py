"""The book of ``synovia evaluate``."""

import re

import pytest

from synovia.runs import write_table


@pytest.fixture
def evaluation(tmp_path, make_run, monkeypatch):
    """Six patients of a clinic, graded by a model that was trained on phantoms."""
    monkeypatch.setattr("synovia.report.page.figure", lambda *_: None)
    run = make_run(tmp_path, "segmentation=null", source="Clinic B", traits={"sex": ["F"] * 3 + ["M"] * 3})
    run.record["grading"]["known_patients"] = 2
    run.write_record(run.record | {"trained_on": "phantoms"})
    write_table(run.cases("grading").query("split == 'test'"), run.cases_file("grading"))
    return run


def test_patients_and_views_are_each_described_once(evaluation, read_chapter):
    text = read_chapter("evaluation", evaluation)
    assert re.findall(r">(\w+) \(n\s=\s(\d+)\)</th>", text) == [("Test", "6"), ("Test", "18")]
    assert re.search(r">Sex<.*?>F<.*?>3 \(50%\)<", text)


def test_the_headline_says_what_the_models_were_trained_on(evaluation, read_chapter):
    card = read_chapter("index", evaluation).splitlines()[0]
    assert "trained and chosen on phantoms" in card
    assert "not fit for real scans" in card
    assert "2 also occurred in training" in card


def test_scans_are_turned_on_by_the_command_and_not_by_the_study(evaluation, read_chapter):
    text = read_chapter("index", evaluation)
    assert "<code>synovia evaluate</code> with <code>--set show_scans=true</code>" in text
    assert "in the study" not in text
