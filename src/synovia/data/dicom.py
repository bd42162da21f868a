"""The pixels and calibration of a DICOM file."""

from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.pixels import apply_color_lut, get_decoder, pixel_array
from pydicom.uid import ImplicitVRLittleEndian

from synovia.data.reading import MAX_PIXELS, MAX_VOXELS, check_size
from synovia.errors import InputError

Box = tuple[slice, slice]  # rows, then columns

_TWO_DIMENSIONAL = 1  # RegionSpatialFormat: not an M-mode or spectral strip
_COLOUR_FLOW = 2  # RegionDataType
_CENTIMETRES = 3  # PhysicalUnitsXDirection and PhysicalUnitsYDirection


def is_dicom(path: Path) -> bool:
    """Scanners often write DICOM with no extension, and old ones with no preamble."""
    return path.suffix.lower() in {".dcm", ".dicom"} or pydicom.misc.is_dicom(path)


def read_header(path: Path) -> pydicom.Dataset:
    """Read a file's tags. Its pixels stay on disk until ``decode`` asks for them."""
    header = pydicom.dcmread(path, defer_size="64 KB", force=True)
    if "PixelData" not in header:
        raise InputError(f"{path} holds no DICOM picture. Export the scan itself, or copy the file again.")
    header.file_meta.setdefault("TransferSyntaxUID", ImplicitVRLittleEndian)
    check_size(path, (header.Rows, header.Columns), MAX_PIXELS)
    check_size(path, declared_shape(header), MAX_VOXELS)
    return header


def declared_shape(header: pydicom.Dataset) -> tuple[int, int, int, int]:
    """The (frames, rows, columns, channels) that ``decode`` will return."""
    channels = 3 if header.PhotometricInterpretation == "PALETTE COLOR" else header.SamplesPerPixel
    return int(header.get("NumberOfFrames") or 1), header.Rows, header.Columns, channels


def decode(header: pydicom.Dataset) -> np.ndarray:
    """Return (frames, rows, columns, channels): one grey channel in which 0 is black, or RGB."""
    # GDCM can end the process on a damaged file, so it gets only what the others cannot decode.
    plugins = get_decoder(header.file_meta.TransferSyntaxUID).available_plugins
    safest = next((name for name in ("pydicom", "pillow") if name in plugins), "")
    pixels = pixel_array(header, decoding_plugin=safest)  # YBR is RGB by now, though the tag says otherwise
    if header.PhotometricInterpretation == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, header)
        pixels = (pixels >> 8 if pixels.max() > 255 else pixels).astype(np.uint8)
    elif header.PhotometricInterpretation == "MONOCHROME1":
        pixels = ~pixels if header.PixelRepresentation else 2**header.BitsStored - 1 - pixels
    return pixels.reshape(declared_shape(header))


def frame_tag(header: pydicom.Dataset, group: str, keyword: str, frame: int = 0) -> Any:
    """Look a tag up in an enhanced file's functional ``group``, then at the top level. None if absent."""
    own = header.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1]
    for groups in [*own, *header.get("SharedFunctionalGroupsSequence", [])]:
        for item in groups.get(group, []):
            if keyword in item:
                return item.get(keyword)
    return header.get(keyword)


def pixel_spacing_mm(header: pydicom.Dataset) -> tuple[float, float] | None:
    """The distance between rows and between columns; None if absent or if two panes differ in scale."""
    scales = {
        (round(10 * abs(region.PhysicalDeltaY), 9), round(10 * abs(region.PhysicalDeltaX), 9))
        for region in _scan_regions(header)
        if region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == _CENTIMETRES
        and region.get("PhysicalDeltaX")
        and region.get("PhysicalDeltaY")
    }
    if not scales:
        stated = frame_tag(header, "PixelMeasuresSequence", "PixelSpacing")
        scales = {(float(stated[0]), float(stated[1]))} if np.size(stated) == 2 else set()
    usable = [scale for scale in scales if all(isfinite(step) and step > 0 for step in scale)]
    return usable[0] if len(usable) == 1 else None


def pixel_aspect(header: pydicom.Dataset) -> float:
    """A pixel's height over its width."""
    sides = pixel_spacing_mm(header) or header.get("PixelAspectRatio")
    return sides[0] / sides[1] if sides and np.size(sides) == 2 and min(sides) > 0 else 1


def scan_box(header: pydicom.Dataset) -> Box | None:
    """The box around the panes that the scanner says hold the scan; None if it names none."""
    names = ["RegionLocationMinY0", "RegionLocationMinX0", "RegionLocationMaxY1", "RegionLocationMaxX1"]
    panes = [
        [region.get(name) or 0 for name in names]
        for region in _scan_regions(header)
        # A Doppler box alone would leave out the tissue around it.
        if region.get("RegionDataType") != _COLOUR_FLOW
    ]
    panes = [pane for pane in panes if pane[0] < min(pane[2], header.Rows) and pane[1] < pane[3]]
    if not panes:
        return None
    tops, lefts, bottoms, rights = zip(*panes, strict=True)
    return slice(min(tops), max(bottoms) + 1), slice(min(lefts), max(rights) + 1)


def _scan_regions(header: pydicom.Dataset) -> list[pydicom.Dataset]:
    return [
        region
        for region in header.get("SequenceOfUltrasoundRegions", [])
        if region.get("RegionSpatialFormat", _TWO_DIMENSIONAL) == _TWO_DIMENSIONAL
        # A region wider than the picture was calibrated before the picture was shrunk.
        and (region.get("RegionLocationMaxX1") or 0) <= header.Columns
    ]
