"""From a view's files to what the grader sees. Training and prediction share this."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from synovia.data.images import read_image
from synovia.data.sheets import Sheet

INPUTS = ("grey", "doppler", "has_doppler")


def view_files(sheet: Sheet, problems: list[str]) -> pd.DataFrame:
    """The paths ``grey`` and ``doppler`` of each row that has a grey-scale picture."""
    files = pd.DataFrame({"grey": sheet.parse("grey", sheet.file, problems), "doppler": None})
    if "doppler" in sheet.table:
        files["doppler"] = sheet.parse("doppler", lambda text: sheet.file(text) if text else None, problems)
    return files.dropna(subset="grey")


def prepare_view(grey: Path, doppler: Path | None, *, size: int) -> dict[str, np.ndarray]:
    """The grader's ``INPUTS``: two uint8 pictures (3, size, size), and whether the second one is real.

    With them comes ``aspect``, the height over the width of a pixel of the squared picture.
    """
    pixels = read_image(grey).pixels
    return {
        "aspect": np.array(pixels.shape[0] / pixels.shape[1]),
        "grey": _square(pixels, size),
        "doppler": _square(read_image(doppler).pixels, size)
        if doppler
        else np.zeros((3, size, size), np.uint8),
        "has_doppler": np.array(doppler is not None),
    }


def _square(pixels: np.ndarray, size: int) -> np.ndarray:
    picture = Image.fromarray(pixels).resize((size, size), Image.Resampling.BILINEAR)
    return np.asarray(picture.convert("RGB")).transpose(2, 0, 1).copy()
