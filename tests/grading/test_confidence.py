"""Simulated studies, in which a patient's views share their severity and much of their error."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from synovia.grading.calibration import CALIBRATED
from synovia.grading.confidence import Confidence, describe_flags
from synovia.grading.metrics import prediction_table

VIEWS = 4


def simulate(rng, patients, folds):
    """Patients, grades, textures, and overconfident probabilities (folds, views, 4)."""
    patient = np.repeat(range(patients), VIEWS)
    severity = rng.uniform(-0.5, 3.5, patients)[patient] + rng.normal(0, 0.2, len(patient))
    seen = severity + rng.normal(0, 0.4, patients)[patient] + rng.normal(0, 0.3, (folds, len(patient)))
    textures = rng.normal(size=(patients, 12))[patient] + rng.normal(0, 0.3, (len(patient), 12))
    by_fold = softmax(-12 * np.subtract.outer(seen, np.arange(4)) ** 2, axis=2)
    return patient, severity.round().clip(0, 3).astype(int), textures, by_fold


def fit(rng, patients, epochs=1):
    """The kept epoch is the most accurate of ``epochs`` that are all equally good."""
    patient, grades, textures, by_epoch = simulate(rng, patients, epochs)
    kept = (by_epoch.argmax(axis=2) == grades).sum(axis=1).argmax()
    validation = pd.concat(
        prediction_table(by_epoch[epoch]).assign(checkpoint=name, patient=patient, grade=grades)
        for name, epoch in {"best": kept, "last": -1}.items()
    )
    return Confidence.fit(validation, textures, patient)


def assess(confidence, rng, folds, coverage=0.9, shift=0):
    _, grades, textures, by_fold = simulate(rng, 100, folds)
    predicted = by_fold.mean(axis=0).argmax(axis=1)
    verdicts = confidence.assess(by_fold, predicted, textures + shift, coverage)
    return verdicts.assign(grade=grades, right=predicted == grades, raw=by_fold.mean(axis=0).max(axis=1))


@pytest.mark.parametrize(
    ("patients", "folds", "coverage", "most"), [(12, 1, 0.9, 0.99), (60, 1, 0.8, 0.87), (60, 5, 0.9, 0.97)]
)
def test_ranges_keep_their_promise_without_being_idle(patients, folds, coverage, most):
    rng = np.random.default_rng(0)
    views = pd.concat(assess(fit(rng, patients, epochs=10), rng, folds, coverage) for _ in range(25))
    assert coverage < views["grade"].between(views["grade_low"], views["grade_high"]).mean() < most


def test_the_folds_average_is_calibrated_though_only_single_folds_were_seen():
    rng = np.random.default_rng(0)
    views = pd.concat(assess(fit(rng, 100), rng, folds=5) for _ in range(10))
    assert views["raw"].mean() - views["right"].mean() > 0.08
    assert views[CALIBRATED].max(axis=1).mean() == pytest.approx(views["right"].mean(), abs=0.07)


def test_rare_grades_are_not_overstated_though_training_weighs_all_grades_alike():
    rng, prevalence = np.random.default_rng(0), [0.6, 0.25, 0.1, 0.05]

    def perfectly_trained(views):
        """Bayes' rule with an even prior, which is the optimum of class-weighted cross-entropy."""
        grades = rng.choice(4, views, p=prevalence)
        gaps = np.subtract.outer(rng.normal(grades, 0.65), np.arange(4)) / 0.65
        return grades, softmax(-(gaps**2) / 2, axis=1), rng.normal(size=(views, 3))

    grades, probabilities, textures = perfectly_trained(500)
    rows = prediction_table(probabilities).assign(patient=range(500), grade=grades)
    validation = pd.concat(rows.assign(checkpoint=name) for name in ("best", "last"))
    confidence = Confidence.fit(validation, textures, np.arange(500))
    _, new, textures = perfectly_trained(4000)
    views = confidence.assess(new[None], new.argmax(axis=1), textures)
    assert new[:, 2:].sum(axis=1).mean() > 0.2  # where 0.15 of the views are of grade 2 or 3
    assert views[CALIBRATED[2:]].sum(axis=1).mean() == pytest.approx(0.15, abs=0.025)
    assert views[CALIBRATED].to_numpy().argmax(axis=1).tolist() == new.argmax(axis=1).tolist()


def test_few_new_patients_are_unfamiliar_and_other_textures_are():
    rng = np.random.default_rng(0)
    studies = [fit(rng, 40) for _ in range(15)]
    assert 0.01 < np.mean([assess(each, rng, 1)["unfamiliar"].mean() for each in studies]) < 0.075
    foreign = assess(studies[0], rng, 1, shift=5)
    assert describe_flags(foreign)[0].startswith("400 of 400 view(s) are unlike")


def test_two_patients_and_one_fold_promise_nothing(tmp_path):
    rng = np.random.default_rng(0)
    fit(rng, 2).save(tmp_path / "saved")
    views = assess(Confidence.load(tmp_path / "saved"), rng, folds=1)
    assert set(views["grade_range"]) == {"0 to 3"}
    assert views[["unfamiliar", "folds_disagree", "novelty"]].isna().all(axis=None)
    assert describe_flags(views) == []


def test_folds_disagree_only_beyond_a_whole_grade():
    by_fold = np.eye(4)[[[1, 1, 0], [1, 2, 2]]]
    views = fit(np.random.default_rng(0), 20).assess(by_fold, np.array([1, 1, 0]), np.zeros((3, 12)))
    assert views["folds_disagree"].tolist() == [0, 0, 1]
