"""From a view's files to what the grader sees. Training and prediction share this."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from synovia.data.images import read_image
from synovia.data.sheets import Sheet

INPUTS = ("grey", "doppler", "has_doppler")


def view_files(sheet: Sheet, problems: list[str]) -> pd.DataFrame:
    """The paths ``grey``, ``doppler`` and ``mask`` of each row that has a grey-scale picture."""
    files = pd.DataFrame({"grey": sheet.parse("grey", sheet.file, problems), "doppler": None, "mask": None})
    for name in sheet.table.columns.intersection(["doppler", "mask"]):
        files[name] = sheet.parse(name, lambda text: sheet.file(text) if text else None, problems)
    return files.dropna(subset="grey")


def prepare_view(
    grey: Path, doppler: Path | None, mask: Path | None = None, *, size: int, clean: bool
) -> dict[str, np.ndarray]:
    """The grader's ``INPUTS``: two uint8 pictures (3, size, size), and whether the second one is real.

    With them come ``aspect``, the height over the width of a pixel of the squared picture; ``mask``
    (size, size), empty if there is none; and ``lesion`` (3, size, size), the box around the mask.
    """
    pixels = read_image(grey).pixels
    return {
        "aspect": np.array(pixels.shape[0] / pixels.shape[1]),
        "grey": _square(pixels, size),
        "doppler": _square(read_image(doppler).pixels, size)
        if doppler
        else np.zeros((3, size, size), np.uint8),
        "has_doppler": np.array(doppler is not None),
        "mask": _square(read_image(mask).pixels, size)[0] > 0 if mask else np.zeros((size, size), bool),
        "lesion": _square(pixels, size),
    }


def _square(pixels: np.ndarray, size: int) -> np.ndarray:
    picture = Image.fromarray(pixels).resize((size, size), Image.Resampling.BILINEAR)
    return np.asarray(picture.convert("RGB")).transpose(2, 0, 1).copy()
