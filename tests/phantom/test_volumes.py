import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk

from synovia.errors import InputError
from synovia.phantom import write_volumes
from synovia.phantom.volumes import COARSEST, render_sweep


def test_the_sheet_names_volumes_with_true_spacing_and_binary_masks(tmp_path):
    rows = pd.read_csv(write_volumes(tmp_path, patients=6, count=8, size=(8, 26, 44), seed=0))
    assert list(rows) == ["patient", "image", "mask", "joint", "source"]
    assert (len(rows), rows["patient"].nunique(), set(rows["source"])) == (8, 6, {"phantoms"})
    assert set(rows["joint"]) == {"MCP", "PIP", "DIP"}
    for row in rows.itertuples():
        image, mask = (sitk.ReadImage(tmp_path / name) for name in (row.image, row.mask))
        assert image.GetSize() == mask.GetSize() == (44, 26, 8)
        assert image.GetSpacing() == mask.GetSpacing() == (0.5, 0.5, 1.5)  # 22 × 13 × 12 mm
        assert np.unique(sitk.GetArrayFromImage(mask)).tolist() == [0, 1]


def test_a_seed_gives_the_same_files_again(tmp_path):
    def files(name, seed):
        write_volumes(tmp_path / name, patients=2, count=5, size=(8, 32, 32), seed=seed)
        return [path.read_bytes() for path in sorted((tmp_path / name).rglob("*.*"))]

    assert files("first", 1) == files("again", 1) != files("other", 2)


def test_a_coarse_grid_samples_the_same_anatomy():
    # Tripling the grid puts a fine voxel at the centre of each coarse one.
    coarse, fine = (render_sweep(0, 0, size=size, seed=3).mask for size in ((8, 32, 32), (24, 96, 96)))
    assert (coarse != fine[1::3, 1::3, 1::3]).sum() <= 0.01 * coarse.sum()


def test_every_sweep_has_synovitis_even_on_the_coarsest_grid():
    assert all(render_sweep(patient, 0, size=COARSEST, seed=0).mask.any() for patient in range(100))


def test_a_grid_that_could_miss_the_recess_is_refused(tmp_path):
    with pytest.raises(InputError, match="too coarse"):
        write_volumes(tmp_path, patients=1, count=1, size=(2, 32, 32), seed=0)
