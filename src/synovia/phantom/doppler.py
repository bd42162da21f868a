"""Power Doppler: flow in the synovium, normal vessels outside it, and the odd flash."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from synovia.phantom.fields import Array, bell
from synovia.phantom.tissue import Tissue

# Flow runs from 0 to 4 and its whole part is the Doppler grade: nothing below 1, then up to three
# spots, then under half of the synovium, and from 3 over half.
FLOW = (2, 3, 4)
PERFUSED_SHARE = (0.13, 0.5, 0.8)
COLOURS = np.array([(105, 8, 0), (190, 35, 0), (240, 110, 5), (255, 185, 30), (255, 240, 130)])
FLASH_CHANCE = 0.12


def _blobs(rng: np.random.Generator, tissue: Tissue, size: float) -> Array:
    """Noise (rows, columns) of unit variance, with a grain of ``size`` in the joint's own lengths."""
    pixels = size / tissue.row_step
    white = rng.standard_normal(tissue.recess.shape[1:], dtype=np.float32)
    noise = ndimage.gaussian_filter(white, (pixels, 1.35 * pixels), truncate=3, mode="wrap")
    return noise / noise.std()


def synovial_power(rng: np.random.Generator, tissue: Tissue, flow: float) -> Array:
    """Doppler power (rows, columns) from the synovium's own vessels; positive where colour shows."""
    synovium = tissue.recess[0] & (tissue.fluid[0] < 0.5)
    if flow < 1 or not synovium.any():
        return np.zeros(synovium.shape)
    if flow < 2:
        centres = rng.choice(np.argwhere(synovium), int(3 * flow) - 2)
        rows, columns = np.indices(synovium.shape)
        distance = np.min([np.hypot(rows - row, (columns - column) / 1.3) for row, column in centres], axis=0)
        ragged = 1 + 0.2 * _blobs(rng, tissue, 0.16)
        return np.maximum(0.8 * ragged * bell(distance * tissue.row_step, 0.25) - 0.25, 0)
    vessels = _blobs(rng, tissue, 0.27) - 5 * (1 - ndimage.gaussian_filter(synovium.astype(np.float32), 2))
    threshold = np.quantile(vessels[synovium], 1 - np.interp(flow, FLOW, PERFUSED_SHARE))
    return np.maximum(vessels - threshold, 0) ** 0.75 / 2.4 * ndimage.binary_dilation(synovium, iterations=2)


def stray_power(rng: np.random.Generator, tissue: Tissue) -> Array:
    """Doppler power (rows, columns) that is not synovitis: normal vessels, and flash from movement."""
    ragged = _blobs(rng, tissue, 0.16)
    power = tissue.veins[0] * (rng.uniform(0.3, 0.9) + 0.15 * ragged) - 0.25
    if rng.random() < FLASH_CHANCE:
        across = np.linspace(0, 1, ragged.shape[1]) - rng.uniform(0.1, 0.9)
        band = bell(across, rng.uniform(0.02, 0.07)) * (tissue.depth > tissue.surfaces.fat[0])
        power = np.maximum(power, band * (0.3 + 0.15 * ragged) - 0.24)
    return np.maximum(power, 0)


def power_colours(power: Array) -> NDArray[np.uint8]:
    """Map power from 0 to 1 onto dark red, orange and yellow, adding a last axis of 3."""
    stops = np.linspace(0, 1, len(COLOURS))
    return np.stack([np.interp(power, stops, channel) for channel in COLOURS.T], axis=-1).astype(np.uint8)


def overlay_power(grey: NDArray[np.uint8], power: Array) -> NDArray[np.uint8]:
    """Paint power over a grey picture (rows, columns), giving (rows, columns, 3)."""
    picture = np.repeat(grey[..., None], 3, axis=2)
    picture[power > 0] = power_colours(power[power > 0])
    return picture
