from itertools import permutations

import numpy as np
import pytest
import SimpleITK as sitk

from synovia import read_volume
from synovia.data.volumes import Volume, volume_mm3
from synovia.segmentation.metrics import dice
from synovia.segmentation.preparation import Grid


@pytest.mark.parametrize("axes", list(permutations(range(3))))
@pytest.mark.parametrize("stored", ["LPS", "RAS", "PIL"])
def test_a_mask_comes_back_where_it_was(tmp_path, axes, stored):
    frames, rows, columns = np.ogrid[:20, :50, :34]
    ball = ((frames - 7) / 5) ** 2 + ((rows - 18) / 12) ** 2 + ((columns - 22) / 8) ** 2 < 1
    image = sitk.GetImageFromArray(ball.astype(np.uint8))
    sitk.WriteImage(sitk.DICOMOrient(image, stored), tmp_path / "scan.nii.gz")
    scan, grid = read_volume(tmp_path / "scan.nii.gz"), Grid((24, 32, 28), "LPS", axes)

    prepared = grid.mask(scan.voxels > 0, scan)
    assert (prepared == Grid(grid.size, None, (0, 1, 2)).mask(ball.transpose(axes), Volume(ball))).all()
    assert dice(scan.voxels > 0, grid.restore(prepared.astype(np.float32), scan)) > 0.93


def test_shrinking_averages_rather_than_samples():
    stripes = np.zeros((9, 90, 90), bool)
    stripes[:, 1::3] = True  # every third row, which is just where plain interpolation would look
    assert not Grid((9, 30, 30), None, (0, 1, 2)).mask(stripes, Volume(stripes)).any()


def test_the_image_does_not_depend_on_the_scanners_units():
    voxels, grid = np.random.default_rng(0).random((6, 20, 20)), Grid((4, 8, 8), None, (0, 1, 2))
    np.testing.assert_allclose(grid.image(Volume(voxels)), grid.image(Volume(900 * voxels + 50)), atol=1e-4)
    assert not grid.image(Volume(0 * voxels)).any()


def test_a_volume_needs_every_spacing():
    mask = np.ones((2, 3, 4), bool)
    assert volume_mm3(mask, Volume(mask, (0.5, 0.1, 0.2))) == pytest.approx(0.24)
    assert np.isnan(volume_mm3(mask, Volume(mask, (None, 0.1, 0.2))))


def test_a_target_spacing_keeps_proportions_and_stretches_only_what_is_unmeasured():
    grid = Grid((10, 16, 16), None, (0, 1, 2), voxel_mm=(1.0, 0.5, 0.5))
    scan = Volume(np.random.default_rng(0).random((7, 40, 12)), (None, 0.25, 1.0))
    assert grid.image(scan).shape == (10, 20, 24)
    assert grid.restore(np.ones((10, 20, 24)), scan).shape == scan.voxels.shape


def test_normalising_over_the_field_ignores_how_much_blank_surrounds_it():
    field = 1 + np.random.default_rng(0).random((4, 6, 6))
    padded = np.pad(field, [(0, 0), (0, 0), (0, 18)])
    image = Grid(padded.shape, None, (0, 1, 2), normalise="field").image(Volume(padded))
    assert np.allclose(image[..., :6], (field - field.mean()) / field.std(ddof=1), atol=1e-4)
