"""Pictures for a person to review outside the book: scans with outlines, alone or on contact sheets."""

from collections.abc import Iterable, Mapping, Sequence
from math import ceil

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont

YELLOW, CYAN = "#ffee55", "#33bbee"  # outlines that a person drew, and that a model drew
CAPTION_HEIGHT, GAP = 20, 4


def outlined(
    image: np.ndarray, outlines: Mapping[str, np.ndarray] | None = None, *, aspect: float = 1, side: int = 256
) -> Image.Image:
    """A frame (rows, columns) or uint8 (rows, columns, 3) in true proportions, ``side`` at its longest.

    ``outlines`` maps a colour to a mask (rows, columns). ``aspect`` is a pixel's height over its width.
    """
    if image.dtype != np.uint8:
        image = np.interp(image, np.percentile(image, [0.5, 99.5]), [0, 255]).astype(np.uint8)
    extent = np.array([image.shape[1], image.shape[0] * aspect])
    width, height = np.maximum(1, np.rint(extent * side / extent.max())).astype(int)
    picture = Image.fromarray(image).resize((width, height), Image.Resampling.BILINEAR).convert("RGB")
    for colour, mask in (outlines or {}).items():
        inside = Image.fromarray((mask > 0) * np.uint8(255)).resize(picture.size, Image.Resampling.NEAREST)
        picture.paste(colour, mask=ImageChops.difference(inside.filter(ImageFilter.MaxFilter(3)), inside))
    return picture


def contact_sheet(panels: Iterable[tuple[str, Image.Image]], *, columns: int, title: str = "") -> Image.Image:
    """Lay captioned pictures out in rows, under a title."""
    cells: Sequence[tuple[str, Image.Image]] = list(panels)
    width = max(picture.width for _, picture in cells) + GAP
    height = max(picture.height for _, picture in cells) + CAPTION_HEIGHT + GAP
    top = 2 * CAPTION_HEIGHT if title else 0
    sheet = Image.new("RGB", (columns * width, top + ceil(len(cells) / columns) * height), "#181818")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(13)
    draw.text((GAP, CAPTION_HEIGHT // 2), title, "white", font)
    for index, (caption, picture) in enumerate(cells):
        left, upper = index % columns * width + GAP // 2, top + index // columns * height
        draw.text((left, upper + 2), caption, "white", font)
        sheet.paste(picture, (left, upper + CAPTION_HEIGHT))
    return sheet


def spotlight(picture: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """Tint a uint8 picture (rows, columns, 3) by ``heat`` (rows, columns), from 0 to 1.

    The tint is green, since red, yellow and blue mean flow in a Doppler picture.
    """
    opacity = 0.7 * heat[..., None]
    return np.rint((1 - opacity) * picture + opacity * np.array([0, 255, 150])).astype(np.uint8)
