"""A mask as a DICOM Segmentation that refers to the frames it was drawn on."""

from copy import deepcopy

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.tag import Tag

from synovia import __version__
from synovia.data.frames import DicomSweep
from synovia.data.reading import Spacing

# The standard lets these be empty but not absent, and anonymisers often delete them.
_MAY_BE_EMPTY = [
    *["PatientID", "PatientName", "PatientBirthDate", "PatientSex"],
    *["AccessionNumber", "StudyID", "StudyDate", "StudyTime"],
]
_AXIAL = [1, 0, 0, 0, 1, 0]


def dicom_segmentation(
    mask: np.ndarray, sweep: DicomSweep, spacing_mm: Spacing, *, network: str, trained_on: str
) -> Dataset:
    """Encode ``mask`` (frames, rows, columns), whose frames are in the order of the sweep."""
    is_placed = sweep.affine is not None and all("FrameOfReferenceUID" in each for each in sweep.headers)
    sources = [_without_pixels(header) for header in sweep.headers]
    if not is_placed:
        _lend_geometry(sources, np.argsort(sweep.order))
    elif len(sources) > 1:
        for source in sources:
            source.SliceThickness = source.get("SliceThickness") or spacing_mm[0]
    description = hd.seg.SegmentDescription(
        segment_number=1,
        segment_label="Synovium",
        segmented_property_category=codes.SCT.Tissue,
        segmented_property_type=hd.sr.CodedConcept("88928006", "SCT", "Synovial membrane"),
        algorithm_type=hd.seg.SegmentAlgorithmTypeValues.AUTOMATIC,
        algorithm_identification=hd.AlgorithmIdentificationSequence(
            name=f"Synovia {network}", family=codes.DCM.ArtificialIntelligence, version=__version__
        ),
    )
    result = hd.seg.Segmentation(
        source_images=sources,
        pixel_array=mask[np.argsort(sweep.order)],
        segmentation_type=hd.seg.SegmentationTypeValues.BINARY,
        segment_descriptions=[description],
        series_instance_uid=hd.UID(),
        series_number=900,  # after the scanner's own series
        sop_instance_uid=hd.UID(),
        instance_number=1,
        manufacturer="Synovia",
        manufacturer_model_name="Synovia",
        software_versions=__version__,
        device_serial_number="none",
        content_label="SYNOVIUM",
        series_description="Synovium (automatic, for research)",
        content_description=f"Model trained on {trained_on}".replace("\\", "/")[:64],
        specific_character_set="ISO_IR 192",
        omit_empty_frames=False,
    )
    if not is_placed:
        _take_geometry_back(result, spacing_mm)
    return result


def _without_pixels(header: Dataset) -> Dataset:
    source = Dataset()
    source.file_meta = header.file_meta
    for tag in header.keys() - {Tag("PixelData")}:
        if not tag.is_private:
            source.add(deepcopy(header[tag]))
    for keyword in _MAY_BE_EMPTY:
        source.setdefault(keyword, "")
    source.setdefault("Modality", "US")
    return source


def _lend_geometry(sources: list[Dataset], places: np.ndarray) -> None:
    """Ultrasound seldom has a frame of reference. The standard allows that, but highdicom for one frame only.

    So the sources get a stand-in geometry, in which stored frame ``n`` is at ``places[n]``.
    """
    uid, corners = hd.UID(), [[0, 0, -float(place)] for place in places]
    for source, corner in zip(sources, corners, strict=False):
        source.FrameOfReferenceUID = uid
        source.ImagePositionPatient, source.ImageOrientationPatient = corner, _AXIAL
        source.PixelSpacing, source.SliceThickness = [1, 1], 1
        for keyword in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
            source.pop(keyword, None)
    if len(sources) == 1:
        shared = Dataset()
        shared.PlaneOrientationSequence = hd.PlaneOrientationSequence("PATIENT", _AXIAL)
        shared.PixelMeasuresSequence = hd.PixelMeasuresSequence((1, 1), 1)
        sources[0].SharedFunctionalGroupsSequence = [shared]
        sources[0].PerFrameFunctionalGroupsSequence = frames = [Dataset() for _ in corners]
        for frame, corner in zip(frames, corners, strict=True):
            frame.PlanePositionSequence = hd.PlanePositionSequence("PATIENT", corner)


def _take_geometry_back(result: Dataset, spacing_mm: Spacing) -> None:
    """Leave only what is true: each frame's source, its number in the stack, and any known spacing."""
    (shared,) = result.SharedFunctionalGroupsSequence
    del result.FrameOfReferenceUID, result.PositionReferenceIndicator
    del shared.PlaneOrientationSequence, shared.PixelMeasuresSequence
    result.pop("DimensionOrganizationType", None)
    result.PatientOrientation = ""
    step, row, column = spacing_mm
    if step and row and column:
        shared.PixelMeasuresSequence = hd.PixelMeasuresSequence((row, column), step, step)
    index = result.DimensionIndexSequence[-1]
    index.DimensionIndexPointer = Tag("InStackPositionNumber")
    index.FunctionalGroupPointer = Tag("FrameContentSequence")
    index.DimensionDescriptionLabel = "Frame of the sweep"
    for number, frame in enumerate(result.PerFrameFunctionalGroupsSequence, start=1):
        del frame.PlanePositionSequence
        frame.FrameContentSequence[0].update({"StackID": "1", "InStackPositionNumber": number})
