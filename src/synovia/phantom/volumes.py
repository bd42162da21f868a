"""Sweeps across finger joints with active synovitis, and their masks."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from synovia.errors import InputError
from synovia.phantom.anatomy import Joint, draw_build
from synovia.phantom.bmode import draw_settings, render_bmode
from synovia.phantom.cohort import share_out, write_cases
from synovia.phantom.tissue import Pose, Tissue

FIELD_MM = (12.0, 13.0, 22.0)  # sweep, depth, width
COARSEST = (4, 16, 16)  # any coarser, and a small recess can slip between the voxels
FINGER_JOINTS = ("MCP", "PIP", "MCP", "PIP", "DIP")
FREQUENCY_MHZ = 15
PATIENT_STREAM, SWEEP_STREAM = 1, 2


@dataclass(frozen=True)
class Sweep:
    """``voxels`` and ``mask`` are (frames, rows, columns)."""

    voxels: NDArray[np.uint8]
    mask: NDArray[np.bool_]
    spacing_mm: tuple[float, float, float]
    joint: str


def render_sweep(patient: int, number: int, *, size: tuple[int, int, int], seed: int) -> Sweep:
    """Scan one of a patient's joints. The anatomy depends on the seed but not on ``size``."""
    patient_rng = np.random.default_rng([seed, PATIENT_STREAM, patient])
    build = draw_build(patient_rng, osteoarthritis=patient_rng.random() < 0.3)
    activity = patient_rng.uniform(2.5, 3.5)

    rng = np.random.default_rng([seed, SWEEP_STREAM, patient, number])
    kind = FINGER_JOINTS[(patient + number) % len(FINGER_JOINTS)]
    joint = Joint(rng, kind, build, float(np.clip(rng.normal(activity, 0.4), 2.1, 4)))
    pose = Pose(
        rng.normal(-3, 1.2),
        rng.normal(0, 0.8),
        rng.normal(0, 0.12),
        rng.normal(0, 0.05),
        rng.uniform(-0.3, 1.3),
    )
    settings = draw_settings(rng, FREQUENCY_MHZ, range_db=56, smoothing=0.4)
    spacing = (FIELD_MM[0] / size[0], FIELD_MM[1] / size[1], FIELD_MM[2] / size[2])
    tissue = Tissue(joint, pose, size, spacing)
    return Sweep(render_bmode(rng, tissue, settings), tissue.recess, spacing, kind)


def write_volumes(
    folder: Path, *, patients: int, count: int, size: tuple[int, int, int], seed: int, outlined_every: int = 1
) -> Path:
    """Write ``count`` sweeps of ``size`` (frames, rows, columns) with masks, and return their sheet.

    With ``outlined_every`` above 1, a mask holds only the frames that ``labelled_frames`` lists, and
    ``complete_mask`` holds the whole truth.
    """
    if np.less(size, COARSEST).any():
        raise InputError(
            f"Phantom volumes of size {list(size)} are too coarse. Use at least {list(COARSEST)}."
        )
    cases = share_out(patients, count)
    is_outlined = np.arange(size[0]) % outlined_every == 0

    def write_case(patient: int, number: int) -> dict[str, object]:
        sweep = render_sweep(patient, number, size=size, seed=seed)
        name = f"V{patient + 1:03d}"

        def write(kind: str, voxels: np.ndarray) -> str:
            path = f"{kind}/{name}_{number + 1}.nii.gz"
            (folder / kind).mkdir(parents=True, exist_ok=True)
            volume = sitk.GetImageFromArray(voxels.astype(np.uint8))
            volume.SetSpacing(sweep.spacing_mm[::-1])
            sitk.WriteImage(volume, folder / path)
            return path

        row: dict[str, object] = {
            "patient": name,
            "image": write("volumes", sweep.voxels),
            "mask": write("masks", sweep.mask & is_outlined[:, None, None]),
            "joint": sweep.joint,
        }
        if outlined_every > 1:
            row["labelled_frames"] = ", ".join(map(str, np.flatnonzero(is_outlined)))
            row["complete_mask"] = write("complete_masks", sweep.mask)
        return row

    return write_cases(folder / "volumes.csv", write_case, cases)
