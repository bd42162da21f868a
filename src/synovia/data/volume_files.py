"""NIfTI, NRRD and MetaImage: the formats that ITK-SNAP and 3D Slicer save."""

import re
from collections.abc import Iterable
from pathlib import Path

import nibabel as nib
import numpy as np
import SimpleITK as sitk
from numpy.lib.recfunctions import structured_to_unstructured

from synovia.data.reading import MAX_VOXELS, Spacing, Stack, check_size, describe_shape
from synovia.errors import InputError

NIFTI_SUFFIXES = (".nii.gz", ".nii")
ITK_READERS = {".nrrd": "NrrdImageIO", ".nhdr": "NrrdImageIO", ".mha": "MetaImageIO", ".mhd": "MetaImageIO"}

_SWAP_RAS_AND_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_REVERSE_AXES = [2, 1, 0, 3]  # an affine's columns: files count (column, row, frame)
_MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}


def read_nifti(path: Path) -> Stack:
    """Read with nibabel, because ITK silently turns NaN, and the end of a truncated file, into zeros."""
    version = nib.Nifti2Image if nib.Nifti2Image.path_maybe_image(path)[0] else nib.Nifti1Image
    # nib.load would look for scan.Nii under the name scan.nii.
    image = version.from_file_map(version.make_file_map({"image": str(path)}), mmap=False)
    header = image.header
    check_size(path, (*image.shape, len(header.get_data_dtype()) or 1), MAX_VOXELS)
    _require_one_volume(path, image.shape)
    values = np.asarray(image.dataobj).reshape((*image.shape, 1, 1)[:3]).T
    values = structured_to_unstructured(values) if values.dtype.names else values[..., None]

    unit = header.get_xyzt_units()[0]
    scale = _MM_PER_UNIT.get(unit, 1.0)
    if (header["sform_code"] or header["qform_code"]) and len(image.shape) > 2:
        affine = _SWAP_RAS_AND_LPS @ image.affine[:, _REVERSE_AXES]
        affine[:3] *= scale
        return Stack(values, _spacing(np.linalg.norm(affine[:3, :3], axis=0)), affine)
    # With neither a placement nor a unit, a step of exactly 1 is only the format's default.
    steps = [None if step == 1 and unit == "unknown" else step * scale for step in header.get_zooms()[:3]]
    return Stack(values, _spacing([*steps, None, None][2::-1]))


def write_nifti(path: Path, voxels: np.ndarray, spacing_mm: Spacing, affine: np.ndarray | None) -> None:
    """Write ``voxels`` (frames, rows, columns) so that what is unknown reads back as unknown."""
    image = nib.Nifti1Image(voxels.T, affine=None)
    if affine is None:
        image.header.set_zooms([step or 1.0 for step in spacing_mm[::-1]])
    else:
        stored = _SWAP_RAS_AND_LPS @ affine[:, _REVERSE_AXES]
        image.set_qform(stored, code="scanner")
        image.set_sform(stored, code="scanner")
    if affine is not None or all(spacing_mm):
        image.header.set_xyzt_units("mm")
    nib.save(image, path)


def read_itk(path: Path) -> Stack:
    """Read NRRD or MetaImage. The layers of a 3D Slicer segmentation become channels."""
    reader = sitk.ImageFileReader()
    reader.SetImageIO(ITK_READERS[path.suffix.lower()])
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    size, axes = reader.GetSize(), reader.GetDimension()
    check_size(path, (*size, reader.GetNumberOfComponents()), MAX_VOXELS)
    _require_one_volume(path, size)
    values = sitk.GetArrayFromImage(reader.Execute()).reshape(*(*size, 1)[2::-1], -1)
    tags = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}

    # ITK answers 1 mm whatever the file leaves out, so see which fields the header really has.
    with path.open("rb") as file:
        header = file.read(2**16)
    is_placed = re.search(rb"^(space directions *:|Element(Spacing|Size) *=)", header, re.MULTILINE)
    listed = re.search(rb"^spacings *:(.*)", header, re.MULTILINE)
    if re.search(rb'^(space )?units *:.*"(cm|m|um|microns?|pixels?)"', header, re.MULTILINE):
        raise InputError(f"{path} is not measured in millimetres. Save it again with its spacing in mm.")
    steps = [*reader.GetSpacing(), None][2::-1]
    if is_placed and axes > 2:
        affine = np.eye(4)
        affine[:3, :3] = np.reshape(reader.GetDirection(), (axes, axes))[:3, 2::-1] * steps
        affine[:3, 3] = reader.GetOrigin()[:3]
        return Stack(values, _spacing(steps), affine, tags)
    if not is_placed:
        steps = [*map(float, listed[1].split()[-axes:] if listed else []), None, None, None][2::-1]
    return Stack(values, _spacing(steps), None, tags)


def _spacing(steps: Iterable[float | None]) -> Spacing:
    """Round away the noise of 32-bit headers, so that 0.6 mm is not 0.600000024 mm."""
    frame, row, column = (float(f"{step:.7g}") if step and np.isfinite(step) else None for step in steps)
    return frame, row, column


def _require_one_volume(path: Path, size: tuple[int, ...]) -> None:
    if any(length > 1 for length in size[3:]):
        raise InputError(f"{path} holds several volumes ({describe_shape(size)}). Save each as its own file.")
