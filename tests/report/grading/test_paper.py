import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from synovia.report.grading.paper import Paper, is_fraction


def test_the_chapter_recomputes_within_one(tmp_path, make_run, read_chapter):
    text = read_chapter("grading_paper", make_run(tmp_path, "segmentation=null"))
    assert "182 / 188 = 0.968" in text
    assert "42 / 188 = 0.223" in text


def test_possible_fractions_match_an_enumeration():
    possible = {round(1000 * count / 188) for count in range(189)}
    assert {score for score in range(1001) if is_fraction(score / 1000, 188)} == possible


def test_the_kappa_range_runs_from_errors_that_point_inward_to_errors_that_point_outward():
    truth = np.repeat(range(4), [44, 55, 50, 39])
    inward, outward = truth.copy(), truth.copy()
    inward[-36:] = [2] * 30 + [1] * 6
    outward[44:50] = outward[99:129] = 3  # the mean grade is below 1.5, so 3 is the further end
    expected = [cohen_kappa_score(truth, each, weights="quadratic") for each in (inward, outward)]
    assert Paper().kappa_range(6) == pytest.approx(expected)


def test_a_wrong_count_in_a_table_would_be_caught():
    paper = Paper()
    assert all(all(kind) for kind in paper.table_checks().values())
    paper.counts.loc[paper.counts.index.get_level_values("value") == "Knee", "development"] += 1
    assert [kind.count(False) for kind in paper.table_checks().values()] == [1, 1, 1, 1]


def test_mcnemars_least_p_is_that_of_fourteen_coin_tosses():
    assert Paper().lead_p_values()[0] == pytest.approx(2 / 2**14)
