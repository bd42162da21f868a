"""A B-mode picture from tissue maps: scatterers, the point-spread function, attenuation and compression."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from synovia.phantom.fields import Array
from synovia.phantom.tissue import NEPERS_PER_DB, Tissue

SOUND_MM_PER_US = 1.54
PULSE_WAVELENGTHS = (3.6, 0.45, 1.2)  # deviation of the point-spread function: elevation, axial, lateral
ROUND_TRIP_DB_PER_MM_MHZ = 0.1
ELECTRONIC_NOISE = 0.03
WHITE_DB = 22.5  # the echo shown as white at no gain, above ordinary connective tissue


@dataclass(frozen=True)
class Settings:
    """The scanner's controls."""

    frequency_mhz: float
    gain_db: float
    range_db: float
    compensation: float  # the share of soft tissue's attenuation that time-gain compensation gives back
    sliders_db: tuple[float, ...]  # further gain, at even steps of depth
    smoothing: float  # speckle reduction, from 0 to 1
    clutter: float
    contrast: float  # how far the grey map holds weak echoes down, from 0 to 1


def draw_settings(
    rng: np.random.Generator, frequency_mhz: float, *, range_db: float, smoothing: float
) -> Settings:
    """The controls as an operator might leave them."""
    return Settings(
        frequency_mhz,
        gain_db=rng.uniform(-3, 5),
        range_db=range_db + rng.uniform(-5, 5),
        compensation=rng.uniform(0.72, 1.08),
        sliders_db=tuple(rng.uniform(-3.5, 3.5, 5)),
        smoothing=smoothing,
        clutter=rng.uniform(0.5, 1.6),
        contrast=rng.uniform(0.6, 0.95),
    )


def _pulse_voxels(spacing_mm: tuple[float, float, float], frequency_mhz: float) -> Array:
    return np.array(PULSE_WAVELENGTHS) * SOUND_MM_PER_US / frequency_mhz / np.array(spacing_mm)


def speckle_envelope(
    rng: np.random.Generator, scatter: Array, spacing_mm: tuple[float, float, float], frequency_mhz: float
) -> Array:
    """The envelope, before compression, of scatterers of strength ``scatter`` (frames, rows, columns).

    Each voxel holds many scatterers, so its echo is a complex Gaussian. The point-spread function adds
    neighbours coherently, which makes speckle, and keeps the mean power at ``scatter`` squared.
    """
    echo = rng.standard_normal((2, *scatter.shape), dtype=np.float32)
    echo *= scatter
    for axis, sigma in enumerate(_pulse_voxels(spacing_mm, frequency_mhz), start=1):
        if echo.shape[axis] > 1:
            reach = round(2.5 * sigma)
            pulse = np.exp(-0.5 * np.square(np.arange(-reach, reach + 1) / sigma))
            echo = ndimage.correlate1d(echo, pulse / np.linalg.norm(pulse), axis=axis, mode="constant")
    return np.sqrt((np.square(echo[0]) + np.square(echo[1])) / 2)


def _haze(echo: Array, row_mm: float, column_mm: float) -> Array:
    """The clutter that keeps fluid and shadow from being black, (frames, rows, columns)."""
    spread = ndimage.uniform_filter(echo, (1, max(round(0.8 / row_mm), 1), max(round(3 / column_mm), 1)))
    bounced_twice = spread[:, np.arange(echo.shape[1]) // 2]  # returns late, so it is drawn twice as deep
    return 0.04 * spread + 0.03 * bounced_twice + ELECTRONIC_NOISE


def render_bmode(rng: np.random.Generator, tissue: Tissue, settings: Settings) -> NDArray[np.uint8]:
    """The picture on the screen, (frames, rows, columns)."""
    row_mm, column_mm = tissue.spacing_mm[1:]
    _, axial, lateral = _pulse_voxels(tissue.spacing_mm, settings.frequency_mhz)

    loss = np.cumsum(tissue.absorption() - settings.compensation, axis=1, dtype=np.float32)
    loss = ndimage.uniform_filter1d(loss, max(round(1 / column_mm), 1), axis=2)  # the aperture is wide
    reaching = np.exp(loss * (-NEPERS_PER_DB * ROUND_TRIP_DB_PER_MM_MHZ * settings.frequency_mhz * row_mm))
    scatter = tissue.scatter()
    mirror = ndimage.gaussian_filter1d(tissue.mirror(), lateral, axis=2, truncate=2.5)
    haze = _haze(settings.clutter * (scatter + mirror), row_mm, column_mm)
    diffuse = np.sqrt(np.square(scatter) + np.square(0.7 * mirror) + np.square(haze))
    power = np.square(speckle_envelope(rng, diffuse, tissue.spacing_mm, settings.frequency_mhz))

    # Speckle reduction fills the nulls, and a voxel larger than a grain of speckle averages several grains.
    blur = 0.5 + 0.3 * settings.smoothing
    power = ndimage.gaussian_filter(power, (0, blur * axial, blur * lateral), truncate=2.5)
    grains = (1 + settings.smoothing) * max(0.6 / axial, 1) * max(0.6 / lateral, 1)
    envelope = diffuse + (np.sqrt(power) - diffuse) / float(grains) ** 0.5
    envelope = np.sqrt(np.square(envelope) + np.square(mirror)) * reaching

    sliders = ndimage.zoom(
        np.array(settings.sliders_db, np.float32), envelope.shape[1] / len(settings.sliders_db)
    )
    decibels = np.log(envelope + 1e-4) / NEPERS_PER_DB + (sliders[:, None] + settings.gain_db - WHITE_DB)
    grey = np.clip(1 + decibels / settings.range_db, 0, 1)
    return (255 * grey * (1 - settings.contrast * (1 - grey))).astype(np.uint8)
