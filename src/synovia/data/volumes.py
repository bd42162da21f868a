"""3D scans, with their spacing and their place in the patient."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from synovia.data.frames import PICTURE_SUFFIXES, PageReader, read_frames, to_grey
from synovia.data.images import shown_pixels
from synovia.data.reading import Spacing, Stack, reading
from synovia.data.volume_files import ITK_READERS, NIFTI_SUFFIXES, read_itk, read_nifti
from synovia.errors import InputError

VOLUME_SUFFIXES = (*NIFTI_SUFFIXES, ".seg.nrrd", *ITK_READERS)
_SUFFIXES = (*VOLUME_SUFFIXES, *PICTURE_SUFFIXES, ".seg.dcm", ".dcm", ".dicom")
_BODY_AXIS = {"L": 0, "R": 0, "P": 1, "A": 1, "S": 2, "I": 2}


@dataclass(frozen=True, eq=False)
class Placement:
    """Where a file puts its voxels. It describes the stored order, however the volume is turned later."""

    affine: np.ndarray  # (4, 4): from (frame, row, column, 1) to DICOM's LPS axes, in mm
    orientation: str


@dataclass(frozen=True, eq=False)
class Volume:
    """A scan. ``orientation`` is SimpleITK's code: where the column, row and frame numbers grow towards."""

    voxels: np.ndarray  # (frames, rows, columns)
    spacing_mm: Spacing = (None, None, None)
    placement: Placement | None = None
    orientation: str | None = None

    def reoriented(self, code: str | None) -> "Volume":
        """Flip and swap axes to reach the orientation ``code``. Nothing changes if either is unknown."""
        if code is None or self.orientation is None or code == self.orientation:
            return self
        if sorted(_BODY_AXIS.get(letter, -1) for letter in code) != [0, 1, 2]:
            raise InputError(f"'{code}' is no orientation. Use one each of L/R, A/P and S/I, as in LPS.")
        now, wanted = self.orientation[::-1], code[::-1]  # in the order of the array's axes
        order = [[_BODY_AXIS[letter] for letter in now].index(_BODY_AXIS[letter]) for letter in wanted]
        flips = tuple(axis for axis in range(3) if now[order[axis]] != wanted[axis])
        voxels = np.ascontiguousarray(np.flip(self.voxels.transpose(order), flips))
        frame, row, column = (self.spacing_mm[axis] for axis in order)
        return replace(self, voxels=voxels, spacing_mm=(frame, row, column), orientation=code)

    def with_spacing(self, given: Spacing) -> "Volume":
        """Take from ``given`` each step that the file lacks."""
        frame, row, column = (own or other for own, other in zip(self.spacing_mm, given, strict=True))
        return replace(self, spacing_mm=(frame, row, column))

    def as_stored(self) -> "Volume":
        """Turn back to the file's own order, which is the one that ``placement`` describes."""
        return self.reoriented(self.placement.orientation) if self.placement else self


def read_volume(path: str | Path) -> Volume:
    """Read NIfTI, NRRD, MetaImage, DICOM, TIFF or a folder of frames. Colour becomes brightness."""
    stack = read_scan_stack(Path(path))
    return place(to_grey(stack.values), stack)


def read_scan_stack(path: Path) -> Stack:
    """Read a scan with its colour, if it has any: ``values`` has one channel or three."""
    stack = read_stack(path)
    channels = stack.values.shape[-1]
    if channels not in (1, 3) or (channels > 1 and "Segment0_ID" in stack.tags):
        raise InputError(f"{path} holds {channels} values a voxel. Name a grey or RGB scan.")
    return stack


def read_stack(path: Path, read_page: PageReader = shown_pixels) -> Stack:
    """Read any of the formats, with finite values in this computer's byte order."""
    with reading(path, "a NIfTI, NRRD, MetaImage, DICOM or TIFF volume"):
        if path.name.lower().endswith(NIFTI_SUFFIXES):
            stack = read_nifti(path)
        elif path.suffix.lower() in ITK_READERS:
            stack = read_itk(path)
        else:
            stack = read_frames(path, read_page)
    values = stack.values
    if values.dtype.kind not in "iuf" or (values.dtype.kind == "f" and not np.isfinite(values).all()):
        raise InputError(f"{path} holds NaN, infinite or complex values. Replace them, usually with 0.")
    if stack.affine is not None and not (np.isfinite(stack.affine).all() and np.linalg.det(stack.affine)):
        raise InputError(f"{path} has an impossible spacing or direction in its header. Export it again.")
    return replace(stack, values=np.require(values, values.dtype.newbyteorder("="), ["C", "W"]))


def place(voxels: np.ndarray, stack: Stack) -> Volume:
    """Put ``voxels`` (frames, rows, columns) on the grid of ``stack``."""
    if stack.affine is None:
        return Volume(voxels, stack.spacing_mm)
    steps = stack.affine[:3, 2::-1]
    directions = (steps / np.linalg.norm(steps, axis=0)).ravel().tolist()
    code = sitk.DICOMOrientImageFilter.GetOrientationFromDirectionCosines(directions)
    return Volume(voxels, stack.spacing_mm, Placement(stack.affine, code), code)


def volume_mm3(mask: np.ndarray, scan: Volume) -> float:
    """The mask's volume, or NaN if the scan's file lacks a spacing."""
    if scan.placement:  # frames may be stacked at a slant, which makes a voxel smaller than its steps imply
        steps = scan.placement.affine[:3, :3]
        slant = round(abs(np.linalg.det(steps / np.linalg.norm(steps, axis=0))), 6)
    else:
        slant = 1
    return float(np.count_nonzero(mask) * slant * np.prod([step or np.nan for step in scan.spacing_mm]))


def scan_name(path: str | Path) -> str:
    """A file's name without its format's extension. Other dots stay, as in the UIDs that name DICOMs."""
    name = Path(os.path.normpath(Path(path).absolute())).name
    return next((name[: -len(suffix)] for suffix in _SUFFIXES if name.lower().endswith(suffix)), name)
