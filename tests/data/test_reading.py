import gzip
import struct
import tracemalloc

import nibabel as nib
import numpy as np
import pytest
from PIL import Image

from synovia.data.masks import read_outline
from synovia.data.volumes import read_volume
from synovia.errors import InputError

NRRD = "NRRD0004\ntype: uchar\ndimension: {}\nsizes: {}\nencoding: raw\n{}\n"
MHA = "NDims=3\nDimSize={}\nElementNumberOfChannels={}\nElementType=MET_UCHAR\nElementDataFile=LOCAL\n"
FRAME = np.zeros((4, 4), np.uint8)


def nifti(shape, dtype="u1", version=nib.Nifti1Header):
    header = version()
    header.set_data_shape(shape)
    header.set_data_dtype(dtype)
    return header.binaryblock + bytes(4)


def tiff(*sides):
    """Square pages that declare their size, and hold no pixels."""
    data = b"II*\0" + struct.pack("<I", 8)
    for number, side in enumerate(sides, start=1):
        tags = {256: side, 257: side, 258: 8, 262: 1, 273: 0, 278: side, 279: side * side}
        data += struct.pack("<H", len(tags)) + b"".join(
            struct.pack("<HHII", t, 4, 1, v) for t, v in tags.items()
        )
        data += struct.pack("<I", len(data) + 4 if number < len(sides) else 0)
    return data


HEADERS = {
    "a.nii": nifti((9000, 9000, 9000)),
    "a.nii.gz": gzip.compress(nifti((1001, 1000, 1000))),
    "second.nii": nifti((2**31, 2**31, 4), version=nib.Nifti2Header),
    "colour.nii": nifti((900, 900, 900), "RGB"),
    "a.nrrd": NRRD.format(3, "9000 9000 9000", "").encode(),
    "layers.seg.nrrd": NRRD.format(4, "9 500 500 500", "kinds: list domain domain domain\n").encode(),
    "a.mha": MHA.format("9000 9000 9000", 1).encode(),
    "colour.mha": MHA.format("900 900 900", 3).encode(),
    "many pages.tif": tiff(*[7000] * 21),
    "later page.tif": tiff(4, 9000),
}


def assert_refused_from_the_header(path, message="declares"):
    for read in (read_volume, read_outline):
        tracemalloc.start()
        with pytest.raises(InputError, match=message):
            read(path)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 20e6


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("name", HEADERS)
def test_too_large_a_file(tmp_path, name):
    (tmp_path / name).write_bytes(HEADERS[name])
    assert_refused_from_the_header(tmp_path / name)


@pytest.mark.parametrize(("frames", "side"), [(21, 7000), (1, 8000), (10**8, 1)])
def test_too_large_a_dicom(tmp_path, save_dicom, frames, side):
    assert_refused_from_the_header(
        save_dicom(tmp_path / "a.dcm", FRAME, NumberOfFrames=frames, Rows=side, Columns=side)
    )


def test_too_large_a_folder_of_frames(tmp_path, save_dicom):
    for kind in ("dicom", "tiff"):
        (tmp_path / kind).mkdir()
    for number in range(21):
        save_dicom(tmp_path / f"dicom/{number}", FRAME, InstanceNumber=number, Rows=7000, Columns=7000)
        (tmp_path / f"tiff/{number}.tif").write_bytes(tiff(7000))
    for kind in ("dicom", "tiff"):
        assert_refused_from_the_header(tmp_path / kind, "21×7000×7000")


def test_interleaved_channels_are_not_frames(tmp_path):
    page, path = Image.fromarray(FRAME), tmp_path / "a.tif"
    page.save(
        path, save_all=True, append_images=[page] * 3, description="ImageJ=1.54\nchannels=2\nslices=2\n"
    )
    with pytest.raises(InputError, match="interleaves channels and slices"):
        read_volume(path)
