"""Sweeps stored frame by frame: multi-frame DICOM, multi-page TIFF, or a folder with a file a frame."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence
from pydicom import Dataset

from synovia.data import dicom
from synovia.data.images import count_pages, open_picture, shown_pixels
from synovia.data.reading import MAX_FRAMES, MAX_PIXELS, MAX_VOXELS, Spacing, Stack, check_size, reading
from synovia.errors import InputError

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")

PageReader = Callable[[Image.Image], np.ndarray]  # a page as (rows, columns) or (rows, columns, 3)


@dataclass(frozen=True, eq=False)
class DicomSweep:
    """What the headers of a DICOM sweep say."""

    headers: list[Dataset]  # one multi-frame file, or a file a frame
    order: np.ndarray  # for each frame of the sweep, its index among the frames of ``headers``
    spacing_mm: Spacing
    affine: np.ndarray | None = None


def to_grey(values: np.ndarray) -> np.ndarray:
    """Reduce (..., channels), grey or RGB(A), to its brightness (...), with the same dtype."""
    if values.shape[-1] < 3:
        return values[..., 0]
    brightness = np.einsum("...c,c->...", values[..., :3], np.array([0.299, 0.587, 0.114], np.float32))
    return (brightness if values.dtype.kind == "f" else np.rint(brightness)).astype(values.dtype)


def read_frames(path: Path, read_page: PageReader = shown_pixels) -> Stack:
    """Read a file of frames, or a folder of them. A single picture is a sweep of one frame."""
    if sweep := dicom_sweep(path):
        return Stack(_decode(sweep.headers)[sweep.order], sweep.spacing_mm, sweep.affine)
    files = _frame_files(path)
    counters = zip(*(_name_order(file)[1::2] for file in files), strict=True)
    # The last number that varies is the frame's. The others may be a patient's, a date or a version.
    _require_no_gaps(path, next((each for each in reversed([*counters]) if len(set(each)) > 1), ()))
    frames: list[np.ndarray] = []
    for file in files:
        with reading(file, "a scan or a frame of one"), open_picture(file) as image:
            pages = count_pages(image)
            _require_single_frames(path, files, pages)
            _require_one_stack(file, image)
            for _, page in zip(range(pages), ImageSequence.Iterator(image), strict=False):
                channels = 3 if Image.getmodebase(page.mode) != "L" else 1
                _check_sweep_size(path, (len(files) * pages, page.height, page.width, channels))
                frames.append(np.atleast_3d(read_page(ImageOps.exif_transpose(page))))
                _require_alike(
                    file, "size or bit depth", {(f.shape[:2], f.dtype) for f in (frames[0], frames[-1])}
                )
    return Stack(_join([frame[None] for frame in frames]))


def dicom_sweep(path: Path) -> DicomSweep | None:
    """Put a DICOM sweep's frames in order, without reading their pixels. None if ``path`` is not DICOM."""
    files = _frame_files(path)
    if not dicom.is_dicom(files[0]):
        return None
    headers = []
    for file in files:
        with reading(file, "DICOM"):
            headers.append(dicom.read_header(file))
            frames, *frame_shape = dicom.declared_shape(headers[-1])
            _require_single_frames(path, files, frames)
            _check_sweep_size(path, (len(files) * frames, *frame_shape))
    _require_alike(path, "DICOM series", {header.get("SeriesInstanceUID") for header in headers})
    _require_alike(path, "size", {(header.Rows, header.Columns) for header in headers})
    _require_alike(path, "pixel spacing", set(map(dicom.pixel_spacing_mm, headers)))

    in_plane = dicom.pixel_spacing_mm(headers[0])
    axes = dicom.frame_tag(headers[0], "PlaneOrientationSequence", "ImageOrientationPatient")
    positions = _positions(headers, frames)
    if positions is not None and axes and in_plane:
        along_row, down_column = np.reshape(np.array(axes, float), (2, 3))
        order = np.argsort(positions @ np.cross(along_row, down_column), kind="stable")
        step = _even_step(path, positions[order])
        affine = np.eye(4)
        affine[:3] = np.c_[step, down_column * in_plane[0], along_row * in_plane[1], positions[order[0]]]
        return DicomSweep(headers, order, (round(float(np.linalg.norm(step)), 6), *in_plane), affine)

    order = _instance_order(path, headers) if len(headers) > 1 else np.arange(frames)
    # SliceThickness is the width of the beam, not the distance that it moved.
    between = dicom.frame_tag(headers[0], "PixelMeasuresSequence", "SpacingBetweenSlices")
    row, column = in_plane or (None, None)
    return DicomSweep(headers, order, (abs(float(between or 0)) or None, row, column))


def is_frame_file(file: Path) -> bool:
    """Whether it is a picture or DICOM, and not what else exports leave: notes, indexes and hidden files."""
    return (
        file.is_file()
        and not file.name.upper().startswith((".", "DICOMDIR"))
        and (file.suffix.lower() in PICTURE_SUFFIXES or dicom.is_dicom(file))
    )


def name_pattern(file: Path) -> tuple[str, ...]:
    """A name without its numbers, which the frames of one sweep share."""
    return tuple(_name_order(file)[::2])


def list_frames(folder: Path) -> list[Path]:
    """A folder's frames in name order. Beside DICOM files, pictures are only previews."""
    files = sorted(filter(is_frame_file, folder.iterdir()), key=_name_order)
    return [file for file in files if file.suffix.lower() not in PICTURE_SUFFIXES] or files


def _frame_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = list_frames(path)
    if not files:
        raise InputError(f"{path} holds no frames. Name the folder that has the DICOM files or pictures.")
    if not dicom.is_dicom(files[0]):
        _require_alike(path, "name, apart from a number", set(map(name_pattern, files)))
    return files


def _name_order(file: Path) -> list:
    """A name as alternating text and numbers, so that 2.png comes before 10.png."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", file.name.lower())]


def _instance_order(path: Path, headers: Sequence[Dataset]) -> np.ndarray:
    numbers = [header.get("InstanceNumber") for header in headers]
    if None in numbers or len(set(numbers)) < len(numbers):
        raise InputError(f"{path}: the frames' InstanceNumbers give no order. Export the sweep again.")
    counted = np.array(numbers, int)
    _require_no_gaps(path, sorted(counted))
    return np.argsort(counted)


def _decode(headers: Sequence[Dataset]) -> np.ndarray:
    parts = []
    for header in headers:
        with reading(Path(header.filename), "DICOM"):
            parts.append(dicom.decode(header))
    return _join(parts)


def _join(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Join (frames, rows, columns, channels). Some exports save the frames that have no colour as grey."""
    return np.concatenate(np.broadcast_arrays(*parts))


def _check_sweep_size(path: Path, shape: tuple[int, ...]) -> None:
    """``shape`` is (frames, rows, columns, channels)."""
    check_size(path, shape[1:3], MAX_PIXELS)
    check_size(path, shape, MAX_VOXELS)
    if shape[0] > MAX_FRAMES:
        raise InputError(f"{path} declares {shape[0]:,} frames, but the limit is {MAX_FRAMES:,}. Shorten it.")


def _require_one_stack(file: Path, image: Image.Image) -> None:
    """ImageJ interleaves channels and time points with the slices, which would pass for further frames."""
    description = str(getattr(image, "tag_v2", {}).get(ExifTags.Base.ImageDescription, ""))
    counts = re.findall(r"^(channels|slices|frames)=(?!1$)", description, re.MULTILINE)
    if description.startswith("ImageJ") and len(counts) > 1:
        raise InputError(f"{file} interleaves {' and '.join(counts)}. Save each volume as its own file.")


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
