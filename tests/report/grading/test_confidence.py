import numpy as np
import pandas as pd
import pytest

from synovia.grading.calibration import CALIBRATED
from synovia.grading.metrics import PROBABILITIES
from synovia.runs import write_table


@pytest.fixture
def chapter(make_run, read_chapter, tmp_path):
    """The chapter for test views with these columns. View ``n`` has the reference grade ``n % 4``."""

    def read(patients, **columns):
        run = make_run(tmp_path, "segmentation=null", test_patients=patients, external_patients=2)
        path = run.test_file("grading", "swin_t")
        views = pd.read_csv(path).assign(range_coverage=0.9, unfamiliar=np.nan, folds_disagree=np.nan)
        views[CALIBRATED] = views[PROBABILITIES]
        write_table(views.assign(**columns), path)
        return read_chapter("grading_confidence", run)

    return read


def test_ranges_that_miss_are_called_short_and_a_useful_flag_is_credited(chapter):
    text = chapter(
        40,
        grade_low=1,
        grade_high=2,
        predicted=lambda views: views["case"].str[1:].astype(int).mod(4).clip(upper=2),
        folds_disagree=lambda views: (views["case"].str[1:].astype(int) % 4 == 3).astype(int),
    )
    for words in "in 50% of test views", "span 2.0 of", "falls short", "30 of 120", "less often right":
        assert words in text


def test_a_tiny_study_says_what_it_cannot_tell(chapter):
    text = chapter(1, grade_low=0, grade_high=3)
    for words in "the whole scale", "at least 13 development patients", "at least 2 folds":
        assert words in text
