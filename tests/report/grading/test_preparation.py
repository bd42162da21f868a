import numpy as np
import pytest

from synovia.runs import write_groups


def with_examples(run, count):
    picture = np.zeros((24, 32, 3), np.uint8)
    cases = run.cases("grading")["case"][:count]
    pairs = {case: {"before": picture, "after": picture, "is_doppler": np.array(True)} for case in cases}
    write_groups(pairs, run.pictures_file("grading", "cleaning"))
    return run


@pytest.mark.parametrize(("count", "traits"), [(1, {}), (5, {"vendor": ["A", "<b>", None]})])
def test_the_chapter_shows_each_pair(count, traits, make_run, read_chapter, tmp_path):
    html = read_chapter("grading_preparation", with_examples(make_run(tmp_path, traits=traits), count))
    assert "The tissue field" in html
    assert html.count("<image") == 2 * count
    assert "<b>" not in html


def test_real_scans_are_withheld(make_run, read_chapter, tmp_path):
    html = read_chapter("grading_preparation", with_examples(make_run(tmp_path, source="Clinic"), 2))
    assert "Scans are not shown" in html
    assert "<image" not in html


def test_the_chapter_says_when_cleaning_is_off(make_run, read_chapter, tmp_path):
    html = read_chapter("grading_preparation", make_run(tmp_path, "grading.clean=false"))
    assert "The whole screen" in html
    assert "This run has no pictures" in html


def test_a_picture_that_the_backbone_flattens_is_not_only_called_square(make_run, read_chapter, tmp_path):
    run = make_run(tmp_path, "segmentation=null", "grading={head: attentive, aspect: 0.7}")
    for chapter in ("grading_preparation", "manuscript"):
        assert "its height reduced to about 70%" in read_chapter(chapter, run)
