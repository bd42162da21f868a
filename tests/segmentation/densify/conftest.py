import shutil

import pandas as pd
import pytest
import SimpleITK as sitk

from synovia.phantom import write_volumes
from synovia.runs import Layout
from synovia.segmentation.cohort import read_cohort
from synovia.study import load_study

SMALL = "segmentation={size: [8, 16, 16], densify: true, slices: {size: [32, 32], width: 0.06, epochs: 1}}"


class Folder:
    """Five patients' phantoms of 12 frames, of which 0, 4 and 8 are outlined."""

    def __init__(self, path):
        self.path, self.sheet = path, path / "volumes.csv"

    def study(self, *changes):
        return load_study("demo", [SMALL, f"segmentation.sheet={self.sheet}", *changes])

    def rows(self):
        return pd.read_csv(self.sheet, dtype=str, keep_default_na=False)

    def save(self, rows):
        rows.to_csv(self.sheet, index=False)

    def read(self, *changes):
        layout = Layout(self.path / "run")
        layout.path.mkdir(exist_ok=True)
        return read_cohort(self.sheet, self.study(*changes).segmentation, 0, layout)

    def voxels(self, name):
        return sitk.GetArrayFromImage(sitk.ReadImage(self.path / name))

    def change(self, name, change):
        sitk.WriteImage(change(sitk.ReadImage(self.path / name)), self.path / name)


@pytest.fixture(scope="session")
def sparse_phantoms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sparse")
    return write_volumes(folder, patients=5, count=6, size=(12, 24, 32), seed=0, outlined_every=4).parent


@pytest.fixture
def sparse(sparse_phantoms, tmp_path):
    return Folder(shutil.copytree(sparse_phantoms, tmp_path / "sparse"))


@pytest.fixture
def folder_at():
    return Folder
