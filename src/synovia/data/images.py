"""Single pictures: PNG, JPEG, BMP, TIFF and ultrasound DICOM."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from synovia.data import dicom
from synovia.data.reading import MAX_PIXELS, check_size, reading
from synovia.errors import InputError


@dataclass(frozen=True, eq=False)
class Picture:
    """A picture the right way up."""

    pixels: np.ndarray  # uint8 (rows, columns) or (rows, columns, 3)
    spacing_mm: tuple[float, float] | None = None  # between rows, then between columns
    aspect: float = 1  # a pixel's height over its width
    region: dicom.Box | None = None  # where a DICOM says that the scan lies on the screen


def read_image(path: str | Path) -> Picture:
    """Read one picture. Only DICOM is calibrated: the dots per inch of other formats are for printers."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder, but one picture is needed. Name the picture's own file.")
    with reading(path, "a PNG, JPEG, BMP, TIFF or DICOM picture"):
        if dicom.is_dicom(path):
            header = dicom.read_header(path)
            frames, _, _, channels = dicom.declared_shape(header)
            _require_one_frame(path, frames)
            pixels = dicom.decode(header)[0]
            pixels = _to_uint8(pixels if channels == 3 else pixels[..., 0], header.BitsStored)
            return Picture(
                pixels, dicom.pixel_spacing_mm(header), dicom.pixel_aspect(header), dicom.scan_box(header)
            )
        with open_picture(path) as image:
            _require_one_frame(path, count_pages(image))
            ImageOps.exif_transpose(image, in_place=True)
            return Picture(_to_uint8(shown_pixels(image)))


def open_picture(path: Path) -> Image.Image:
    """Open a picture, and check its size before it is decoded."""
    image = Image.open(path, formats=["PNG", "JPEG", "BMP", "TIFF"])
    check_size(path, (image.height, image.width), MAX_PIXELS)
    return image


def count_pages(image: Image.Image) -> int:
    """Count a file's frames. The further pictures inside a JPEG are previews, not frames."""
    return 1 if image.format == "MPO" else getattr(image, "n_frames", 1)


def shown_pixels(image: Image.Image) -> np.ndarray:
    """The page as it looks on a black screen: grey (rows, columns) at its own depth, or RGB."""
    if image.mode == "F" or image.mode.startswith("I"):
        return np.array(image)
    mode = "L" if image.mode in {"1", "L", "LA"} else "RGB"
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return np.array(image if image.mode == mode else image.convert(mode))


def _require_one_frame(path: Path, frames: int) -> None:
    if frames > 1:
        raise InputError(f"{path} holds {frames} frames, but one picture is needed. Export the frame to use.")


def _to_uint8(pixels: np.ndarray, bits: int = 16) -> np.ndarray:
    """Scale to 0-255 by the bit depth, not by the brightest pixel, so that a dark scan stays dark."""
    if pixels.dtype == np.uint8:
        return pixels
    if not np.isfinite(pixels).all():
        raise ValueError("some pixels are NaN or infinite")
    black, brightest = min(float(pixels.min()), 0), float(pixels.max())
    whites = [1] if pixels.dtype.kind == "f" else []
    # A 16-bit file often carries only 8 or 12 bits, and does not say so.
    whites += [2**bits - 1] if bits < 16 else [2**8 - 1, 2**12 - 1, 2**16 - 1]
    white = next((white for white in whites if white >= brightest), brightest)
    return np.rint((pixels - black) * (255 / (white - black))).astype(np.uint8)
