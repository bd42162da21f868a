import pandas as pd
import pytest
from scipy.stats import norm

from synovia.grading.readers import simulate_readings


def test_real_scans_get_no_simulated_readers(make_run, tmp_path):
    run = make_run(tmp_path, "segmentation=null", source="Clinic")
    simulate_readings(run)
    assert run.table("grading", "readings") is None


def test_simulated_readers_are_seeded_and_err_as_stated(make_run, tmp_path):
    run = make_run(tmp_path, "segmentation=null", test_patients=120, external_patients=2)
    simulate_readings(run)
    first = run.table("grading", "readings")
    simulate_readings(run)
    pd.testing.assert_frame_equal(run.table("grading", "readings"), first)

    readings = first.merge(run.cases("grading"), on="case")
    assert readings["simulated"].all()
    assert readings.groupby(["reader", "session"]).size().tolist() == [360] * 7
    for role, noise in (("junior", 0.7), ("senior", 0.4)):
        alone = readings[(readings["role"] == role) & (readings["session"] == "unassisted")]
        # The two middle grades can be missed on both sides, and the outer two on one.
        expected = 1 - 1.5 * norm.sf(0.5 / noise)
        assert (alone["given"] == alone["grade"]).mean() == pytest.approx(expected, abs=0.05)
