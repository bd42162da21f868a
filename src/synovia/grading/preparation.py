"""From a view's files to what the grader sees. Training and prediction share this."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from synovia.data.dicom import Box
from synovia.data.images import Picture, read_image
from synovia.data.masks import read_outline
from synovia.data.reading import describe_shape
from synovia.data.sheets import Sheet
from synovia.errors import InputError
from synovia.grading.cleaning import cut_out_tissue, even_out

INPUTS = ("grey", "doppler", "has_doppler")
LESION_MARGIN = 0.15  # on each side, as a share of the mask's longer side


def view_files(sheet: Sheet, problems: list[str]) -> pd.DataFrame:
    """The paths ``grey``, ``doppler`` and ``mask`` of each row that has a grey-scale picture."""
    files = pd.DataFrame({"grey": sheet.parse("grey", sheet.file, problems), "doppler": None, "mask": None})
    for name in sheet.table.columns.intersection(["doppler", "mask"]):
        files[name] = sheet.parse(name, lambda text: sheet.file(text) if text else None, problems)
    return files.dropna(subset="grey")


def prepare_view(
    grey: Path,
    doppler: Path | None,
    mask: Path | None = None,
    *,
    size: int,
    clean: bool,
    mask_values: list[int] | None = None,
    read: Callable[[Path], Picture] = read_image,
) -> dict[str, np.ndarray]:
    """The grader's ``INPUTS``: two uint8 pictures (3, size, size), and whether the second one is real.

    With them come ``aspect``, the height over the width of a pixel of the squared picture; its ``width_mm``,
    or NaN; ``mask`` (size, size), empty if there is none; and ``lesion`` (3, size, size), the box around it.
    """
    picture = read(grey)
    pixels = picture.pixels
    outline = (
        _fitting_outline(mask, mask_values, grey, pixels.shape[:2])
        if mask
        else np.zeros(pixels.shape[:2], bool)
    )
    if clean:
        pixels, box = cut_out_tissue(picture)
        outline = outline[box]
    whole = _square(pixels, size)
    squares = {"grey": _finish(whole, whole, clean), "doppler": np.zeros((3, size, size), np.uint8)}
    # The lesion takes the whole picture's contrast, since how dark it is beside its surroundings counts.
    squares["lesion"] = (
        _finish(_square(pixels[_lesion_box(outline)], size), whole, clean)
        if outline.any()
        else squares["grey"]
    )
    if doppler:
        flow = read(doppler)
        square = _square(cut_out_tissue(flow)[0] if clean else flow.pixels, size)
        squares["doppler"] = _finish(square, square, clean)
    return squares | {
        "aspect": np.array(picture.aspect * pixels.shape[0] / pixels.shape[1]),
        "width_mm": np.array(picture.spacing_mm[1] * pixels.shape[1] if picture.spacing_mm else np.nan),
        "has_doppler": np.array(doppler is not None),
        "mask": _square_outline(outline, size) if mask else np.zeros((size, size), bool),
    }


def _fitting_outline(path: Path, values: list[int] | None, grey: Path, shape: tuple[int, ...]) -> np.ndarray:
    """A mask of the picture ``grey``, as a bool array (rows, columns)."""
    labels = read_outline(path, values=values).values
    if labels.shape[:3] != (1, *shape):
        found = labels.shape[1:3] if len(labels) == 1 else labels.shape[:3]
        raise InputError(
            f"{path} is {describe_shape(found)}, but its picture {grey.name} is {describe_shape(shape)} "
            "(rows, columns). Check that it belongs to this picture, and save it at the picture's full size."
        )
    return labels[0, ..., 0]


def _lesion_box(outline: np.ndarray) -> Box:
    rows, columns = (np.flatnonzero(outline.any(axis=axis)) for axis in (1, 0))
    margin = round(LESION_MARGIN * (max(np.ptp(rows), np.ptp(columns)) + 1))
    return (
        slice(max(0, rows[0] - margin), rows[-1] + 1 + margin),
        slice(max(0, columns[0] - margin), columns[-1] + 1 + margin),
    )


def _square(pixels: np.ndarray, size: int) -> np.ndarray:
    return np.asarray(Image.fromarray(pixels).resize((size, size), Image.Resampling.BILINEAR).convert("RGB"))


def _square_outline(outline: np.ndarray, size: int) -> np.ndarray:
    return np.array(Image.fromarray(outline).resize((size, size), Image.Resampling.NEAREST))


def _finish(square: np.ndarray, like: np.ndarray, clean: bool) -> np.ndarray:
    return (even_out(square, like) if clean else square).transpose(2, 0, 1).copy()
