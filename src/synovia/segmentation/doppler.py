"""The power Doppler or photoacoustic signal inside a mask."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from synovia.data.masks import is_rescaled, shares_space
from synovia.data.reading import Stack, describe_shape, describe_spacing, spacings_disagree
from synovia.data.volumes import Volume, place, read_scan_stack, volume_mm3
from synovia.errors import InputError

COLOUR_THRESHOLD = 40  # of 255; JPEG leaves weaker colour than this on grey tissue

# A point midway between two voxels goes the same way in the patient, however the files store their axes.
_TIE_BREAK = 1e-3 * np.array([1, 2**0.5, 7**0.5])


@dataclass(frozen=True, eq=False)
class Signal:
    """A strength for every voxel. For a colour overlay, that is how far from grey the voxel is."""

    volume: Volume
    is_colour: bool
    is_tinted: bool = False  # coloured nearly throughout, as a sepia B-mode is

    @classmethod
    def of(cls, stack: Stack) -> "Signal":
        if stack.values.shape[-1] == 1:
            return cls(place(stack.values[..., 0], stack), is_colour=False)
        red, green, blue = np.moveaxis(stack.values, -1, 0)
        brightest = np.maximum(np.maximum(red, green), blue)
        strength = brightest - np.minimum(np.minimum(red, green), blue)
        is_lit = brightest > COLOUR_THRESHOLD
        lit, coloured = np.count_nonzero(is_lit), np.count_nonzero(is_lit & (strength > brightest // 10))
        return cls(place(strength, stack), True, bool(coloured > 0.9 * lit and lit > 0.1 * is_lit.size))

    @property
    def default_threshold(self) -> float:
        return COLOUR_THRESHOLD if self.is_colour else 0


def own_signal(stack: Stack) -> Signal | None:
    """A scan's own colour flow; None if it shows no colour."""
    if stack.values.shape[-1] == 1 or stack.values.dtype != np.uint8:
        return None
    signal = Signal.of(stack)
    return signal if signal.volume.voxels.max() > COLOUR_THRESHOLD else None


def read_signal(path: Path, scan: Volume) -> Signal:
    """Read a volume of signal, after checking that it can be laid on ``scan``."""
    stack = read_scan_stack(path)
    if stack.values.shape[-1] == 3 and stack.values.dtype != np.uint8:
        raise InputError(f"{path} is in colour, but not with 8 bits a channel. Export it as 8-bit RGB.")
    signal = Signal.of(stack)
    volume, fix = signal.volume, "Check that it belongs to this scan, and save it with the scan's geometry."
    shape, scan_shape = volume.voxels.shape, scan.voxels.shape
    if np.array_equal(volume.voxels, scan.voxels):
        raise InputError(f"{path} is the grey scan itself, which holds no Doppler signal. Check --doppler.")
    if volume.placement and scan.placement:
        to_scan = np.linalg.solve(scan.placement.affine, volume.placement.affine)
        if not shares_space(shape, to_scan, scan_shape):
            raise InputError(f"{path} shares no physical space with its scan. {fix}")
        is_other_scale = is_rescaled(shape, to_scan, scan_shape)
    elif shape != scan_shape:
        raise InputError(
            f"{path} is {describe_shape(shape)} (frames, rows, columns) and its scan is "
            f"{describe_shape(scan_shape)}, and they do not both say where they lie. {fix}"
        )
    else:
        is_other_scale = spacings_disagree(volume.spacing_mm, scan.spacing_mm)
    if is_other_scale:
        raise InputError(
            f"{path} has as many voxels as its scan, but a spacing of {describe_spacing(volume.spacing_mm)} "
            f"and not {describe_spacing(scan.spacing_mm)} mm. {fix}"
        )
    return signal


def measure_signal(
    signal: Signal, mask: np.ndarray, scan: Volume, threshold: float | None
) -> tuple[dict[str, float], np.ndarray]:
    """The signal's figures, and the part of ``mask`` that lies above the threshold.

    ``scan`` is as its file stores it. The mean and the share are of the part that the signal covers.
    """
    threshold = signal.default_threshold if threshold is None else threshold
    strengths = _sample(signal.volume, mask, scan)
    covered = strengths[~np.isnan(strengths)]
    active = np.zeros_like(mask)
    active[mask] = strengths > threshold
    figures = {"doppler_threshold": threshold}
    if len(covered):
        figures |= {"doppler_mean": covered.mean(), "doppler_share": np.mean(covered > threshold)}
    if len(covered) or not len(strengths):
        figures["doppler_mm3"] = volume_mm3(active, scan)
    if len(strengths):
        figures["doppler_coverage"] = len(covered) / len(strengths)
    return figures, active


def _sample(signal: Volume, mask: np.ndarray, scan: Volume) -> np.ndarray:
    """The nearest value of ``signal`` for each voxel of the mask (N,); NaN where it does not reach."""
    if not (signal.placement and scan.placement):
        return signal.voxels[mask].astype(float)
    nudged = scan.placement.affine.copy()
    nudged[:3, 3] += _TIE_BREAK * np.linalg.norm(signal.placement.affine[:3, :3], axis=0).min()
    to_signal = np.linalg.solve(signal.placement.affine, nudged)
    nearest = np.rint(np.argwhere(mask) @ to_signal[:3, :3].T + to_signal[:3, 3]).astype(int)
    is_covered = ((nearest >= 0) & (nearest < signal.voxels.shape)).all(axis=1)
    strengths = np.full(len(nearest), np.nan)
    strengths[is_covered] = signal.voxels[tuple(nearest[is_covered].T)]
    return strengths
