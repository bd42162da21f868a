from collections import Counter

import numpy as np
import pytest

from synovia.errors import InputError
from synovia.phantom.cohort import draw_patients, share_out


def test_the_paper_sized_cohort_has_the_counts_of_tables_1_and_2():
    patients = draw_patients(np.random.default_rng(0), 312)
    joints = [joint for patient in patients for joint in patient.joints]
    assert Counter(patient.vendor for patient in patients) == {"A": 148, "B": 104, "C": 60}
    assert Counter(kind for kind, _ in joints) == {"knee": 248, "wrist": 176, "MCP": 124, "PIP": 76}
    assert sum(patient.sex == "female" for patient in patients) == 214
    assert sum(not patient.has_doppler for patient in patients) == 86
    assert [patient.external for patient in sorted(patients, key=lambda p: p.date)] == [False] * 265 + [
        True
    ] * 47
    views = 2 * np.bincount([int(severity) for _, severity in joints])
    assert views == pytest.approx([286, 372, 341, 249], abs=1)


def test_severity_is_alike_within_a_patient_and_unrelated_to_doppler():
    patients = draw_patients(np.random.default_rng(0), 3000)
    first, second = np.array([[severity for _, severity in patient.joints] for patient in patients]).T
    assert np.corrcoef(first, second)[0, 1] > 0.3
    assert abs(np.corrcoef(first, [patient.has_doppler for patient in patients])[0, 1]) < 0.06


def test_cases_are_shared_evenly():
    assert share_out(3, 5) == [(0, 0), (0, 1), (1, 0), (1, 1), (2, 0)]


def test_more_patients_than_scans_is_refused():
    with pytest.raises(InputError, match="3 phantom scans among 5 patients"):
        share_out(5, 3)
