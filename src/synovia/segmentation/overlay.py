"""The picture by which a user checks a new scan's mask."""

import numpy as np
from PIL import Image

from synovia.data.volumes import Volume
from synovia.pictures import CYAN, contact_sheet, outlined
from synovia.segmentation.preparation import Grid

FRAMES_SHOWN = 6
ORANGE = "#ee7733"


def draw_overlay(
    scan: Volume, mask: np.ndarray, active: np.ndarray | None, grid: Grid, *, name: str, network: str
) -> Image.Image:
    """Frames spread evenly through the mask, as the network saw them, and in true proportions.

    ``active`` is the part of the mask with signal above the threshold, if any signal was measured.
    """
    voxels = grid.upright(scan.voxels, scan)
    outlines = {
        colour: grid.upright(shape, scan)
        for colour, shape in ((ORANGE, active), (CYAN, mask))
        if shape is not None
    }
    drawn = np.flatnonzero(outlines[CYAN].any(axis=(1, 2)))
    pool = drawn if len(drawn) else np.arange(len(voxels))
    panels = []
    for part in np.array_split(pool, min(FRAMES_SHOWN, len(pool))):
        frame = part[len(part) // 2]
        shapes = {colour: shape[frame] for colour, shape in outlines.items()}
        picture = outlined(voxels[frame], shapes, aspect=grid.pixel_aspect(scan), side=384)
        panels.append((f"Frame {frame + 1} of {len(voxels)}", picture))
    key = "synovium in blue" if len(drawn) else "no synovium found"
    key += ", signal in orange" if ORANGE in outlines and len(drawn) else ""
    return contact_sheet(panels, columns=3, title=f"{name}: {key}. Outlined by {network}.")
