import pytest
from pydicom import Dataset
from pydicom.uid import UltrasoundImageStorage


@pytest.fixture
def save_dicom():
    """Save pixels as an ultrasound DICOM with further tags; ``regions`` holds each region's tags."""

    def save(path, pixels, photometric="MONOCHROME2", bits=8, regions=(), syntax=None, **tags):
        dataset = Dataset()
        dataset.SOPClassUID = UltrasoundImageStorage
        dataset.set_pixel_data(pixels, photometric, bits)
        dataset.SequenceOfUltrasoundRegions = [Dataset() for _ in regions]
        for item, region in zip(dataset.SequenceOfUltrasoundRegions, regions, strict=True):
            item.update(region)
        if syntax:
            dataset.compress(syntax)
        dataset.update(tags)
        dataset.save_as(path, enforce_file_format=True)
        return path

    return save
