"""Graded views: a grey-scale picture, perhaps a power Doppler picture, a mask and two simulated readings."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from synovia.phantom.anatomy import Joint
from synovia.phantom.bmode import draw_settings, render_bmode
from synovia.phantom.cohort import Patient, draw_patients, share_out, write_cases
from synovia.phantom.doppler import overlay_power, stray_power, synovial_power
from synovia.phantom.screen import VENDORS, annotate, annotate_doppler, place
from synovia.phantom.tissue import Pose, Tissue

PLANES = ("longitudinal", "transverse")
COHORT_STREAM, JOINT_STREAM, VIEW_STREAM = 3, 4, 5
FLOW_LED_SHARE = 0.35  # of joints with Doppler, those whose flow outranks their hypertrophy
READER_SPREAD = 0.45  # in grades; gives about the paper's κ of 0.81 between readers


@dataclass(frozen=True)
class View:
    """Three screens of one size. The Doppler picture is a separate frame, which the mask does not fit."""

    grey: Image.Image
    doppler: Image.Image | None
    mask: Image.Image
    pixel_mm: float


def grade_of(severity: float) -> int:
    """The EULAR-OMERACT grade at a point on the continuum from 0 to 4."""
    return int(np.clip(severity, 0, 3))


def split_severity(rng: np.random.Generator, severity: float, *, has_doppler: bool) -> tuple[float, float]:
    """Hypertrophy and flow, the higher of which is ``severity``.

    Flow leads only in exams with Doppler. So a row always shows its grade, and grades are as common
    with Doppler as without.
    """
    if has_doppler and severity >= 2 and rng.random() < FLOW_LED_SHARE:
        return max(severity - rng.uniform(0.4, 1.4), 1.5), severity
    return severity, severity - rng.uniform(0, 1.6)


def _draw_pose(rng: np.random.Generator, joint: Joint, plane: str, unsteadiness: float) -> Pose:
    """The operator looks for the recess at its fullest, and nearly finds it."""
    along, across, turn, rock = (unsteadiness * rng.standard_normal(4)).tolist()
    gel = rng.uniform(-1.0, 0.7)
    if plane == "longitudinal":
        return Pose(-3 + 0.8 * along, joint.recess_across + 0.4 * across, 0.05 * turn, 0.04 * rock, gel)
    hollow = joint.proportions.hollow + 0.2
    return Pose(hollow + 0.2 * along, 0.9 * across, np.pi / 2 + 0.04 * turn, 0.04 * rock, gel - 0.4)


def _colour_box(rng: np.random.Generator, tissue: Tissue) -> tuple[int, int, int, int]:
    """Left, top, right and bottom of a box that spans the joint, whatever its recess holds."""
    _, rows, columns = tissue.recess.shape
    left, right, top, bottom = rng.uniform((0.02, 0.88, 0.01, 0.8), (0.1, 0.98, 0.05, 0.92))
    return round(left * columns), round(top * rows), round(right * columns), round(bottom * rows)


def render_view(rng: np.random.Generator, patient: Patient, joint: Joint, flow: float, plane: str) -> View:
    """Scan one joint in one plane, on the patient's scanner."""
    vendor = VENDORS[patient.vendor]
    # The operator zooms out for a joint that lies deep.
    width = np.clip(7 + joint.depth * rng.uniform(1.6, 2.9), 18, 28)
    pixel_mm = joint.scale * float(width) / vendor.columns
    # The external cohort's operators hold the probe less steadily and like a darker, harder picture.
    unsteadiness, range_db = (1.25, vendor.range_db - 4) if patient.external else (1, vendor.range_db)
    settings = draw_settings(rng, patient.frequency_mhz, range_db=range_db, smoothing=vendor.smoothing)
    heading = f"PHANTOM {patient.name}    {patient.date}    Vendor {patient.vendor}"
    gain = round(50 + settings.gain_db)
    footing = f"{joint.kind.upper()} {plane.upper()}    {patient.frequency_mhz} MHz    Gain {gain}"

    def freeze() -> Tissue:
        pose = _draw_pose(rng, joint, plane, unsteadiness)
        return Tissue(joint, pose, (1, vendor.rows, vendor.columns), (1, pixel_mm, pixel_mm))

    tissue = freeze()
    grey = place(render_bmode(rng, tissue, settings)[0], vendor)
    annotate(grey, vendor, heading=heading, footing=footing, pixel_mm=pixel_mm)
    # The sliver of recess in a healthy joint is not hypertrophy, so nobody would outline it.
    mask = place((tissue.recess[0] & (joint.hypertrophy >= 1)).astype(np.uint8) * np.uint8(255), vendor)
    if not patient.has_doppler:
        return View(grey, None, mask, pixel_mm)

    tissue = freeze()
    left, top, right, bottom = box = _colour_box(rng, tissue)
    power = np.maximum(synovial_power(rng, tissue, flow), stray_power(rng, tissue))
    boxed = np.zeros_like(power)
    boxed[top:bottom, left:right] = power[top:bottom, left:right]
    doppler = place(overlay_power(render_bmode(rng, tissue, settings)[0], boxed), vendor)
    annotate(doppler, vendor, heading=heading, footing=f"{footing}    PD", pixel_mm=pixel_mm)
    annotate_doppler(doppler, vendor, box)
    return View(grey, doppler, mask, pixel_mm)


def write_views(folder: Path, *, patients: int, count: int, seed: int) -> Path:
    """Write ``count`` graded views and return their sheet. A patient's four are two joints in two planes."""
    cases = share_out(patients, count)
    cohort = draw_patients(np.random.default_rng([seed, COHORT_STREAM]), patients)
    (folder / "views").mkdir(parents=True, exist_ok=True)

    def write_case(index: int, number: int) -> dict[str, object]:
        patient, plane = cohort[index], PLANES[number % len(PLANES)]
        which = number // len(PLANES) % len(patient.joints)
        kind, severity = patient.joints[which]
        joint_rng = np.random.default_rng([seed, JOINT_STREAM, index, which])
        hypertrophy, flow = split_severity(joint_rng, severity, has_doppler=patient.has_doppler)
        rng = np.random.default_rng([seed, VIEW_STREAM, index, number])
        view = render_view(rng, patient, Joint(joint_rng, kind, patient.build, hypertrophy), flow, plane)

        paths = {"grey": "", "doppler": "", "mask": ""}
        for column, picture in zip(paths, (view.grey, view.doppler, view.mask), strict=True):
            if picture is not None:
                paths[column] = f"views/{patient.name}_{number + 1}_{column}.png"
                picture.save(folder / paths[column], compress_level=1)
        return {
            "patient": patient.name,
            **paths,
            "grade": grade_of(severity),
            "joint": kind,
            "diagnosis": patient.diagnosis,
            "vendor": patient.vendor,
            "frequency_mhz": patient.frequency_mhz,
            "plane": plane,
            "date": patient.date.isoformat(),
            "age": patient.age,
            "sex": patient.sex,
            "reader_simulated_1": grade_of(rng.normal(severity, READER_SPREAD)),
            "reader_simulated_2": grade_of(rng.normal(severity, READER_SPREAD)),
        }

    return write_cases(folder / "images.csv", write_case, cases)
