"""Three made-up vendors' screens: a border, burnt-in text, a depth scale and a colour bar."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from synovia.phantom.doppler import power_colours

SCREEN = (320, 256)  # width and height, as Pillow gives them


@dataclass(frozen=True)
class Vendor:
    """Where a vendor puts the picture, and how it processes it."""

    left: int
    top: int
    rows: int
    columns: int
    banner: int  # grey level behind the text
    range_db: float
    smoothing: float
    box_colour: str


VENDORS = {
    "A": Vendor(14, 24, 208, 288, 0, 56, 0.55, "#d8d8d8"),
    "B": Vendor(18, 28, 204, 280, 38, 52, 0.25, "#58c878"),
    "C": Vendor(12, 20, 216, 292, 18, 60, 0.9, "#68b8e0"),
}


def place(picture: NDArray[np.uint8], vendor: Vendor) -> Image.Image:
    """Put a picture or its mask, (rows, columns) or (rows, columns, 3), on a black screen."""
    window = Image.fromarray(picture)
    screen = Image.new(window.mode, SCREEN)
    screen.paste(window, (vendor.left, vendor.top))
    return screen


def annotate(screen: Image.Image, vendor: Vendor, *, heading: str, footing: str, pixel_mm: float) -> None:
    """Burn in two lines of text, and a tick at every 5 mm of depth."""
    draw, font, ink = ImageDraw.Draw(screen), ImageFont.load_default(10), "#c8c8c8"
    draw.rectangle((0, 0, SCREEN[0], 14), fill=f"rgb({vendor.banner},{vendor.banner},{vendor.banner})")
    draw.text((vendor.left, 1), heading, fill=ink, font=font)
    draw.text((vendor.left, SCREEN[1] - 14), footing, fill=ink, font=font)
    right = vendor.left + vendor.columns + 7
    for row in (vendor.top + np.arange(0, vendor.rows, 5 / pixel_mm)).round().tolist():
        draw.line((right, row, right + 4, row), fill=ink)


def annotate_doppler(screen: Image.Image, vendor: Vendor, box: tuple[int, int, int, int]) -> None:
    """Draw the colour bar, and the colour box (left, top, right, bottom in the picture's own pixels)."""
    corners = np.add(box, (vendor.left, vendor.top) * 2).tolist()
    ImageDraw.Draw(screen).rectangle(corners, outline=vendor.box_colour)
    screen.paste(
        Image.fromarray(power_colours(np.linspace(np.ones(5), np.zeros(5), 56))), (2, vendor.top + 8)
    )
