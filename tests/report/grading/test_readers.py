import re
from html import unescape

import numpy as np
import pandas as pd
import pytest

from synovia.grading.readers import simulate_readings
from synovia.runs import write_table


@pytest.fixture
def run(make_run, tmp_path):
    return make_run(tmp_path, "segmentation=null", source="Clinic", test_patients=12)


@pytest.fixture
def cases(run):
    """36 test views, with grades that are all ``right``, all ``wrong``, or wrong in every third."""
    cases = run.cases("grading").query("split == 'test'").reset_index()
    cases = cases.assign(right=cases["grade"], wrong=3 - cases["grade"])
    return cases.assign(mostly=np.where(cases.index % 3, cases["right"], cases["wrong"]))


@pytest.fixture
def chapter(run, read_chapter):
    def read(*tables):
        if tables:
            write_table(pd.concat(tables), run.table_file("grading", "readings"))
        html = re.sub(r"(?s)<svg.*?</svg>", "", read_chapter("grading_readers", run))
        return unescape(re.sub(r"<[^>]+>", "", html.replace("</td>", "|")))

    return read


def session(cases, given, suggested=None, *, reader="Junior 1", day=0, seconds=20, model="swin_t"):
    return cases[["case"]].assign(
        reader=reader,
        role=reader.split()[0].lower(),
        session="assisted" if suggested else "unassisted",
        given=cases[given],
        seconds=seconds + cases.index % 2,
        day=day,
        model=model if suggested else None,
        suggested=cases[suggested] if suggested else None,
        simulated=False,
    )


def test_without_readings_one_line_names_the_commands(chapter):
    text = chapter()
    assert text.count("This run has no") == 1
    assert "synovia readers" in text
    assert "synovia readings" in text
    assert "Junior, with help|Quoted from the paper|0.782|0.801|0.947|15.8|" in text


def test_simulated_readers_are_called_so_on_every_exhibit(make_run, read_chapter, tmp_path):
    run = make_run(tmp_path / "phantoms", "segmentation=null")
    simulate_readings(run)
    html = read_chapter("grading_readers", run)
    assert "<strong>These readers are simulated" in html
    captions = re.findall("<figcaption>(.*?)</figcaption>", html)
    assert len(captions) == 6
    assert all("Simulated readers" in caption for caption in captions)


@pytest.mark.parametrize(
    ("alone", "helped", "verdict"),
    [
        ("mostly", "right", "Help raised agreement"),
        ("right", "mostly", "Help lowered agreement"),
        ("mostly", "mostly", "The readings do not show that help changed agreement"),
    ],
)
def test_the_answer_follows_the_readings(chapter, cases, alone, helped, verdict):
    text = chapter(session(cases, alone), session(cases, helped, "mostly", day=30, seconds=15))
    assert text.startswith(verdict)
    assert "A view takes 20.5 seconds alone and 15.5 with help." in text
    assert "a median of 30 days apart." in text
    assert "shorter than" not in text
    assert re.search(r"This run: “Clinic”36 readings, 12 patients\|.*\|20\.5\d+\.\d\sto\s\d+\.\d\|", text)
    assert "simulated" not in text.lower()


def test_only_views_read_both_ways_are_paired(chapter, cases):
    text = chapter(
        session(cases, "right", day=3),
        session(cases.head(9), "mostly", "mostly", day=0),
        session(cases, "wrong", reader="Junior 2"),
    )
    assert "Junior 1|9|Accuracy|1.000|0.667|−0.333|" in text
    assert "Juniors' mean, alone|72 (12)|0.500" in text
    assert "In 9 of 9 pairs, the washout is shorter" in text
    assert "In 9 of 9 pairs, the assisted reading came first" in text
    assert "Junior 1|3|3|0|3|0|" in text  # three wrong suggestions, all followed against a right grade
    assert "cover different views" in text


def test_the_model_is_scored_on_what_readers_were_shown(chapter, cases):
    text = chapter(session(cases, "right", "wrong", model="resnet50"))
    assert "Model, alone|36 (12)|0.000|" in text
    assert "helped by ResNet-50" in text
    assert "Readers gave its wrong grade in 0 of those" in text


def test_a_study_that_has_only_begun_draws_no_conclusion(chapter, cases):
    assert chapter(session(cases, "right", reader="Senior 1")).startswith("It is too early to say.")
    one = cases.head(1)
    text = chapter(session(one, "right"), session(one, "right", "right"))
    assert text.startswith("The readings do not show")
    assert "nan" not in text
