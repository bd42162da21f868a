import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from synovia.data.volumes import Volume
from synovia.segmentation.measurements import greatest_thickness_mm

SPACINGS = [(0.6, 0.1, 0.15), (0.2, 0.2, 0.2), (0.15, 0.3, 0.2)]


def points(spacing, seed):
    """Voxel centres (frames, rows, columns, 3) in a 10 mm cube around a random origin."""
    shift = np.random.default_rng(seed).random(3) * spacing
    axes = [np.arange(-5, 5, step) for step in spacing]
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1) + shift


def thickness(mask, spacing):
    return greatest_thickness_mm(mask, Volume(mask, spacing))


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("layers", [1, 2, 3, 4])
def test_a_slab_is_as_thick_as_its_layers(axis, layers):
    slab = np.zeros((30, 40, 40), bool)
    np.moveaxis(slab, axis, 0)[5 : 5 + layers] = True
    assert thickness(slab, SPACINGS[0]) == pytest.approx(layers * SPACINGS[0][axis])


@pytest.mark.parametrize(("seed", "spacing"), [*enumerate(SPACINGS)])
@pytest.mark.parametrize("radii", [(3, 3, 3), (4, 1.5, 3.5), (3, 4, 1.2)])
def test_a_ball_or_ellipsoid_is_as_thick_as_its_shortest_axis(seed, spacing, radii):
    mask = np.linalg.norm(points(spacing, seed) / radii, axis=-1) <= 1
    voxel = max(step for step, radius in zip(spacing, radii, strict=True) if radius == min(radii))
    assert thickness(mask, spacing) == pytest.approx(2 * min(radii), abs=voxel)


@pytest.mark.parametrize(("seed", "spacing"), [*enumerate(SPACINGS * 2)])
def test_a_tilted_slab_is_measured_across_and_not_along_the_beam(seed, spacing):
    normal = Rotation.random(random_state=seed).apply([1, 0, 0])
    assert thickness(np.abs(points(spacing, seed) @ normal) <= 1.25, spacing) == pytest.approx(2.5, abs=0.15)


def test_a_small_lump_outweighs_a_wide_sheet():
    at = points(SPACINGS[0], 0)
    mask = (np.abs(at[..., 0] + 3) < 0.6) | (np.linalg.norm(at - 2, axis=-1) < 1)
    assert thickness(mask, SPACINGS[0]) > 1.7


@pytest.mark.parametrize("seed", range(5))
def test_the_orientation_of_the_file_does_not_matter(seed):
    mask = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(12, 30, 24)), 2) > 0
    scan = Volume(mask, SPACINGS[0], orientation="LPS")
    turned = scan.reoriented("IRA")
    assert greatest_thickness_mm(turned.voxels, turned) == greatest_thickness_mm(mask, scan) > 0


def test_nothing_is_0_and_no_spacing_is_unknown():
    assert thickness(np.zeros((3, 3, 3), bool), SPACINGS[0]) == 0
    assert np.isnan(thickness(np.ones((3, 3, 3), bool), (None, 0.1, 0.1)))
