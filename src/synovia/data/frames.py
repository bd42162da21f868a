"""Sweeps stored frame by frame: multi-frame DICOM, multi-page TIFF, or a folder with a file a frame."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence
from pydicom import Dataset

from synovia.data import dicom
from synovia.data.images import count_pages, open_picture, shown_pixels
from synovia.data.reading import MAX_VOXELS, Stack, check_size, reading
from synovia.errors import InputError

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")

PageReader = Callable[[Image.Image], np.ndarray]  # a page as (rows, columns)


def to_grey(values: np.ndarray) -> np.ndarray:
    """Reduce (..., channels), grey or RGB(A), to its brightness (...), with the same dtype."""
    if values.shape[-1] < 3:
        return values[..., 0]
    brightness = np.einsum("...c,c->...", values[..., :3], np.array([0.299, 0.587, 0.114], np.float32))
    return (brightness if values.dtype.kind == "f" else np.rint(brightness)).astype(values.dtype)


def grey_page(page: Image.Image) -> np.ndarray:
    """A page's brightness, (rows, columns)."""
    return to_grey(np.atleast_3d(shown_pixels(page)))


def read_frames(path: Path, read_page: PageReader) -> Stack:
    """Read a file of frames, or a folder of them. A single picture is a sweep of one frame."""
    files = _frame_files(path) if path.is_dir() else [path]
    if dicom.is_dicom(files[0]):
        return _read_dicom(path, files)
    _require_no_gaps(path, [numbers[-1] for file in files if (numbers := _name_order(file)[1::2])])
    frames: list[np.ndarray] = []
    for file in files:
        with reading(file, "a scan or a frame of one"), open_picture(file) as image:
            pages = count_pages(image)
            _require_single_frames(path, files, pages)
            check_size(path, (len(files) * pages, image.height, image.width), MAX_VOXELS)
            for _, page in zip(range(pages), ImageSequence.Iterator(image), strict=False):
                frames.append(read_page(ImageOps.exif_transpose(page)))
                _require_alike(
                    file, "size or bit depth", {(f.shape, f.dtype) for f in (frames[0], frames[-1])}
                )
    return Stack(np.stack(frames)[..., None])


def _frame_files(folder: Path) -> list[Path]:
    """The frames in name order, passing over what else exports leave: notes, indexes and hidden files."""
    files = [
        file
        for file in folder.iterdir()
        if file.is_file()
        and not file.name.upper().startswith((".", "DICOMDIR"))
        and (file.suffix.lower() in PICTURE_SUFFIXES or dicom.is_dicom(file))
    ]
    files = [file for file in files if file.suffix.lower() not in PICTURE_SUFFIXES] or files
    if not files:
        raise InputError(f"{folder} holds no frames. Name the folder that has the DICOM files or pictures.")
    if not dicom.is_dicom(files[0]):
        kinds = {(*_name_order(file)[::2],) for file in files}
        _require_alike(folder, "name, apart from a number", kinds)
    return sorted(files, key=_name_order)


def _name_order(file: Path) -> list:
    """A name as alternating text and numbers, so that 2.png comes before 10.png."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", file.name.lower())]


def _read_dicom(path: Path, files: Sequence[Path]) -> Stack:
    headers = []
    for file in files:
        with reading(file, "DICOM"):
            headers.append(dicom.read_header(file))
    _require_alike(path, "DICOM series", {header.get("SeriesInstanceUID") for header in headers})
    _require_alike(path, "size", {dicom.declared_shape(header)[1:] for header in headers})
    _require_alike(path, "pixel spacing", set(map(dicom.pixel_spacing_mm, headers)))
    counts = [dicom.declared_shape(header)[0] for header in headers]
    _require_single_frames(path, files, max(counts))
    check_size(path, (sum(counts), *dicom.declared_shape(headers[0])[1:]), MAX_VOXELS)

    in_plane = dicom.pixel_spacing_mm(headers[0])
    axes = dicom.frame_tag(headers[0], "PlaneOrientationSequence", "ImageOrientationPatient")
    positions = _positions(headers, counts[0])
    if positions is not None and axes and in_plane:
        along_row, down_column = np.reshape(np.array(axes, float), (2, 3))
        order = np.argsort(positions @ np.cross(along_row, down_column), kind="stable")
        step = _even_step(path, positions[order])
        affine = np.eye(4)
        affine[:3] = np.c_[step, down_column * in_plane[0], along_row * in_plane[1], positions[order[0]]]
        return Stack(_decode(headers)[order], (round(float(np.linalg.norm(step)), 6), *in_plane), affine)

    if len(headers) > 1:
        numbers = [header.get("InstanceNumber") for header in headers]
        if None in numbers or len(set(numbers)) < len(numbers):
            raise InputError(f"{path}: the frames' InstanceNumbers give no order. Export the sweep again.")
        _require_no_gaps(path, sorted(map(int, numbers)))
        headers.sort(key=lambda header: header.InstanceNumber)
    # SliceThickness is the width of the beam, not the distance that it moved.
    between = dicom.frame_tag(headers[0], "PixelMeasuresSequence", "SpacingBetweenSlices")
    row, column = in_plane or (None, None)
    return Stack(_decode(headers), (abs(float(between or 0)) or None, row, column))


def _decode(headers: Sequence[Dataset]) -> np.ndarray:
    parts = []
    for header in headers:
        with reading(Path(header.filename), "DICOM"):
            parts.append(to_grey(dicom.decode(header)))
    return np.concatenate(parts)[..., None]


def _positions(headers: Sequence[Dataset], frames_each: int) -> np.ndarray | None:
    """Each frame's corner in mm, (frames, 3); None unless every frame has one and they differ."""
    corners = [
        dicom.frame_tag(header, "PlanePositionSequence", "ImagePositionPatient", frame)
        for header in headers
        for frame in range(frames_each)
    ]
    if not all(corners) or all(corner == corners[0] for corner in corners):
        return None
    return np.array(corners, float)


def _even_step(path: Path, positions: np.ndarray) -> np.ndarray:
    steps = np.diff(positions, axis=0)
    step = steps.mean(axis=0)
    if np.linalg.norm(steps - step, axis=1).max() > 0.1 * np.linalg.norm(step):
        raise InputError(
            f"{path}: the frames are not evenly spaced, so some may be missing or repeated. "
            "Export the whole sweep again, or resample it to a regular grid."
        )
    return step


def _require_no_gaps(path: Path, numbers: Sequence[int]) -> None:
    """A lost frame would shrink every volume. Numbers that never count in ones may be times, and pass."""
    steps = np.diff(numbers)
    if (steps == 1).any() and (steps != 1).any():
        at = int(np.argmax(steps != 1))
        raise InputError(
            f"{path}: frame {numbers[at]} is followed by frame {numbers[at + 1]}. "
            "Keep all the frames of one sweep together, numbered without gaps."
        )


def _require_single_frames(path: Path, files: Sequence[Path], frames: int) -> None:
    if len(files) > 1 and frames > 1:
        raise InputError(f"{path} holds several files, and one has {frames} frames. Name the file to read.")


def _require_alike(path: Path, what: str, kinds: set) -> None:
    if len(kinds) > 1:
        raise InputError(f"{path}: the frames differ in {what}. Keep only the frames of one sweep together.")
