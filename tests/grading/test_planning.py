import pandas as pd
import pytest

from synovia import InputError
from synovia.data.cohorts import load_prepared
from synovia.grading.planning import choose_aspect, choose_settings
from synovia.preparing import read_cohorts
from synovia.runs import Layout
from synovia.study import load_study

AUTO = "grading.auto=head,backbones,size,learning_rate,epochs"


def choose(training, *changes):
    settings = load_study("paper", ["grading.batch_size=16", *changes]).grading_settings
    return choose_settings(pd.Series([1] * 5 + [2] * training), settings)


@pytest.mark.parametrize(("training", "epochs"), [(5, 60), (20, 60), (64, 30), (128, 15), (8000, 15)])
def test_a_small_set_gets_more_epochs(training, epochs):
    assert choose(training, "grading.auto=epochs") == {"epochs": epochs}


def test_only_a_large_set_is_fine_tuned_and_more_gently():
    small, large = choose(499, AUTO), choose(500, AUTO)
    assert (small["head"], small["backbones"]) == ("attentive", ["dinov2_s"])
    assert (large["head"], large["backbones"]) == ("linear", ["swin_t"])
    assert large["learning_rate"] < small["learning_rate"]


def test_a_head_that_is_set_decides_the_rest():
    assert choose(8000, "grading.auto=backbones", "grading.head=attentive") == {"backbones": ["dinov2_s"]}


def test_a_backbone_that_is_set_keeps_the_usual_size():
    assert choose(100, "grading.auto=head,size", "grading.backbones=resnet50") == {"head": "attentive"}


def test_a_setting_that_cannot_be_chosen_is_refused():
    with pytest.raises(InputError, match="auto"):
        choose(100, "grading.auto=folds")


def test_pictures_are_prepared_at_the_chosen_size(own_study, tmp_path):
    study = own_study("grading.auto=head,backbones,size,aspect").model_copy(update={"segmentation": None})
    study, cohorts = read_cohorts(study, Layout(tmp_path))
    cases, facts = cohorts["grading"]
    assert (facts["chosen"]["size"], facts["chosen"]["aspect"]) == (420, study.grading.aspect)
    assert 0.5 < study.grading.aspect < 1  # phantoms are wider than they are deep
    (grey,) = load_prepared(Layout(tmp_path), cases["prepared"].iloc[0], ["grey"])
    assert grey.shape == (3, 420, 420)


def test_an_odd_picture_does_not_move_the_aspect():
    assert choose_aspect([0.69, 0.71, 0.72, 3]) == 0.7
    assert choose_aspect([0.01]) == 0.25
