"""Who is scanned: patients and joints drawn in the shares of the grading paper's Tables 1 and 2."""

import csv
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from synovia.errors import InputError
from synovia.outputs import atomic
from synovia.phantom.anatomy import Build, draw_build

Option = TypeVar("Option")

SEXES = {"female": 214, "male": 98}
DIAGNOSES = {"osteoarthritis": 138, "rheumatoid arthritis": 124, "other inflammatory arthritis": 50}
JOINTS = {"knee": 248, "wrist": 176, "MCP": 124, "PIP": 76}
HAS_DOPPLER = {True: 226, False: 86}
GRADES = (286, 372, 341, 249)
# For the earlier patients, then for the external cohort.
VENDOR_SHARES = ({"A": 130, "B": 86, "C": 49}, {"A": 18, "B": 18, "C": 11})
FREQUENCY_SHARES = ({12: 30, 14: 12, 15: 28, 18: 30}, {12: 34, 14: 26, 15: 12, 18: 28})
EXTERNAL_SHARE = 0.15
FIRST_DAY, DAYS = date(2025, 4, 1), 365
JOINTS_EACH = 2


@dataclass(frozen=True)
class Patient:
    """One exam. ``joints`` holds each joint's kind and its severity, whose whole part is the grade."""

    name: str
    age: int
    sex: str
    diagnosis: str
    vendor: str
    frequency_mhz: int
    has_doppler: bool
    date: date
    external: bool
    build: Build
    joints: tuple[tuple[str, float], ...]


def deal(rng: np.random.Generator, shares: Mapping[Option, int], count: int) -> list[Option]:
    """Deal options in a random order but in their shares, which independent draws miss in a small cohort."""
    options, edges = list(shares), np.cumsum(list(shares.values())) / sum(shares.values())
    return [options[index] for index in np.searchsorted(edges, (rng.permutation(count) + 0.5) / count)]


def _severities(rng: np.random.Generator, diagnoses: list[str]) -> list[list[float]]:
    """Severity from 0 to 4: alike within a patient, and a little lower in osteoarthritis."""
    activity = rng.standard_normal(len(diagnoses)) - 0.4 * (np.array(diagnoses) == "osteoarthritis")
    by_joint = activity[:, None] + 1.1 * rng.standard_normal((len(diagnoses), JOINTS_EACH))
    quantiles = (by_joint.ravel().argsort().argsort() + 0.5) / by_joint.size
    return (
        np.interp(quantiles, np.cumsum((0, *GRADES)) / sum(GRADES), range(5)).reshape(by_joint.shape).tolist()
    )


def draw_patients(rng: np.random.Generator, count: int) -> list[Patient]:
    """Patients in order of date, the latest of whom are the external cohort."""
    earlier = count - round(EXTERNAL_SHARE * count)
    periods = list(enumerate((earlier, count - earlier)))
    vendors = [name for period, size in periods for name in deal(rng, VENDOR_SHARES[period], size)]
    frequencies = [mhz for period, size in periods for mhz in deal(rng, FREQUENCY_SHARES[period], size)]
    sexes, diagnoses = deal(rng, SEXES, count), deal(rng, DIAGNOSES, count)
    has_doppler, kinds = deal(rng, HAS_DOPPLER, count), deal(rng, JOINTS, JOINTS_EACH * count)
    severities = _severities(rng, diagnoses)
    return [
        Patient(
            name=f"P{index + 1:03d}",
            age=round(np.clip(rng.normal(56.8, 13.4), 18, 92)),
            sex=sexes[index],
            diagnosis=diagnoses[index],
            vendor=vendors[index],
            frequency_mhz=frequencies[index],
            has_doppler=has_doppler[index],
            date=FIRST_DAY + timedelta(days=index * DAYS // count),
            external=index >= earlier,
            build=draw_build(rng, osteoarthritis=diagnoses[index] == "osteoarthritis"),
            joints=tuple(zip(kinds[index::count], severities[index], strict=True)),
        )
        for index in range(count)
    ]


def share_out(patients: int, count: int) -> list[tuple[int, int]]:
    """Spread ``count`` cases evenly: each case's patient, and its number among that patient's cases."""
    if not 1 <= patients <= count:
        raise InputError(
            f"Cannot share {count} phantom scans among {patients} patients. "
            "Ask for at least one patient, and at least as many scans as patients."
        )
    return sorted((case % patients, case // patients) for case in range(count))


def write_cases(
    sheet: Path, write_case: Callable[[int, int], dict[str, object]], cases: list[tuple[int, int]]
) -> Path:
    """Write every case, on several threads, and then the sheet of the rows that ``write_case`` returned."""
    # Threads of the matrix library's own would fight ours, and make its rounding depend on the core count.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        rows = list(pool.map(lambda case: write_case(*case) | {"source": "phantoms"}, cases))
    with atomic(sheet) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return sheet
