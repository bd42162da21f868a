import numpy as np
import pytest

from synovia.phantom.anatomy import PROPORTIONS, Joint, draw_build
from synovia.phantom.doppler import synovial_power
from synovia.phantom.tissue import Pose, Tissue


def midline(kind, hypertrophy, seed):
    rng = np.random.default_rng(seed)
    joint = Joint(rng, kind, draw_build(rng, osteoarthritis=False), hypertrophy)
    pixel = 0.1 * joint.scale
    return Tissue(joint, Pose(-3, joint.recess_across, 0, 0, 0.3), (1, 160, 240), (1, pixel, pixel))


def roof_height(tissue):
    """The top of the mask above the bone line, in each column that has any."""
    mask = tissue.recess[0]
    return (tissue.surfaces.bone_line[0, 0] - tissue.depth[mask.argmax(axis=0), 0])[mask.any(axis=0)]


@pytest.mark.parametrize("kind", PROPORTIONS)
def test_the_mask_obeys_the_grey_scale_rules(kind):
    mild, moderate, severe = (
        [roof_height(midline(kind, h, seed)) for seed in range(6)] for h in (1.5, 2.5, 3.6)
    )
    assert all(np.quantile(roof, 0.9) < 0 for roof in mild)
    assert all(np.median(roof) > 0 for roof in moderate + severe)

    def bulge(roof):
        parts = [part.mean() for part in np.array_split(roof, 7)]
        return parts[3] - (parts[1] + parts[5]) / 2

    assert np.mean([bulge(roof) for roof in moderate]) < 0.15
    assert np.mean([bulge(roof) for roof in severe]) > 0.4


@pytest.mark.parametrize(
    ("flow", "least", "most"), [(0.9, 0, 0), (1.5, 0.01, 0.1), (2.9, 0.1, 0.5), (3.1, 0.5, 1)]
)
def test_flow_fills_the_share_of_synovium_that_its_grade_names(flow, least, most):
    for seed in range(4):
        tissue = midline("MCP", 2.8, seed)
        colour = synovial_power(np.random.default_rng(seed), tissue, flow) > 0
        assert least <= colour[tissue.recess[0] & (tissue.fluid[0] < 0.5)].mean() <= most


@pytest.mark.parametrize("kind", PROPORTIONS)
def test_surfaces_lie_in_anatomical_order(kind):
    for seed, hypertrophy in enumerate(np.linspace(0, 4, 9)):
        at = midline(kind, hypertrophy, seed).surfaces
        stack = [at.skin, at.fat, at.tendon_top, at.tendon_bottom, at.recess, at.cartilage, at.bone]
        assert at.skin.min() >= 0
        assert np.diff(stack, axis=0).min() > -1e-4
