"""The grading chapters on runs with little in them, and on runs with awkward text."""

import re

import numpy as np
import pandas as pd
import pytest

from synovia.grading.metrics import prediction_table
from synovia.runs import write_groups, write_table

CHAPTERS = ["cohort", "grading", "grading_experiments", "grading_subgroups", "grading_errors"]
EVERYTHING = (
    "grading={backbones: [swin_t, resnet50], ordinal_weights: [0], compare_inputs: true, lesion_crop: true, "
    "outline: true, metadata: [joint], experiment_folds: first}"
)
AWKWARD = "<script>alert(1)</script> $x$ {} " + "long " * 20


@pytest.fixture(autouse=True)
def _undrawn(monkeypatch):
    """Figures are built but not drawn, which would take most of the time."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, file, **options: file.write("<svg/>"))


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
def test_one_model_one_fold_one_patient_and_one_grade(tmp_path, make_run, read_chapter):
    traits = {"joint": ["MCP", "knee"], "reader_1": [0], "reader_2": [0], "error_cause": [None]}
    run = make_run(
        tmp_path, "segmentation=null", "grading.folds=1", test_patients=1, external_patients=1, traits=traits
    )
    write_table(run.cases("grading").assign(grade=0), run.cases_file("grading"))
    path = run.test_file("grading", "swin_t")
    tested = pd.read_csv(path)
    write_table(tested.assign(**prediction_table(np.eye(4)[[0] * len(tested)])), path)
    pages = {chapter: read_chapter(chapter, run) for chapter in CHAPTERS}
    assert [chapter for chapter, text in pages.items() if re.search(r"\bnan\b", text)] == []
    assert "They never disagree" in pages["cohort"]
    assert "no cross-validation" in pages["grading"]
    assert pages["grading_experiments"].count("This run has no") == 6
    assert "cannot tell" in pages["grading_subgroups"]
    assert "too few to judge" in pages["grading_subgroups"]
    assert "no errors to explain" in pages["grading_errors"]


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
def test_a_users_text_stays_text_and_their_scans_stay_out(tmp_path, make_run, read_chapter):
    own = ["4471203"] * 3
    traits = dict.fromkeys(["joint", "error_cause"], [AWKWARD, "knee"] * 15 + own + [AWKWARD, "knee"] * 50)
    run = make_run(
        tmp_path,
        "segmentation=null",
        EVERYTHING,
        source=AWKWARD,
        test_patients=12,
        external_patients=5,
        traits=traits,
    )
    for chapter in CHAPTERS:
        text = read_chapter(chapter, run)
        assert "&lt;script&gt;" in text
        assert not re.search(r"<script|4471203|\bnan\b|&lt;small|by construction|Simulated", text)
        assert ("show_scans: true" in text) == (chapter != "grading")


def test_an_evaluation_speaks_of_no_development_patients(tmp_path, make_run, read_chapter):
    run = make_run(tmp_path, "segmentation=null", test_patients=12, traits={"joint": ["MCP", "knee"]})
    run.write_record(run.record | {"trained_on": "Clinic A"})
    write_table(run.cases("grading").query("split == 'test'"), run.cases_file("grading"))
    for job in run.study.jobs():
        run.fold(*job).validation.unlink()
    subgroups, *others = (
        read_chapter(f"grading_{name}", run) for name in ("subgroups", "errors", "attention")
    )
    assert "Of 1 pair large enough" in subgroups
    assert "synovia evaluate" in others[0]
    assert not re.search("(?i)development|out.of.fold|synovia run", " ".join([subgroups, *others]))


def test_the_gallery_shows_errors_apart_from_correct_views(tmp_path, make_run, read_chapter, monkeypatch):
    run, titles = make_run(tmp_path, "segmentation=null"), []
    assert "no pictures of wrongly graded views" in read_chapter("grading_errors", run)
    tested = run.test("grading")
    wrong, right = (tested.query(f"grade {sign} predicted").iloc[0] for sign in ("!=", "=="))
    pictures = {"grey": np.zeros((8, 8, 3), np.uint8), "aspect": np.array(1.0)}
    write_groups({wrong["case"]: pictures, right["case"]: pictures}, run.pictures_file("grading", "gallery"))
    monkeypatch.setattr(
        "synovia.report.page.figure",
        lambda figure, _: titles.extend(axes.get_title() for axes in figure.axes),
    )
    read_chapter("grading_errors", run)
    (title,) = [title for title in titles if title.startswith("G")]
    assert title.startswith(
        f"{wrong['case']}, grey-scale\nReference {wrong['grade']}, model {wrong['predicted']}"
    )
