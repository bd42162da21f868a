import numpy as np
import pytest

from synovia.phantom.anatomy import Joint, draw_build
from synovia.phantom.bmode import draw_settings, render_bmode, speckle_envelope
from synovia.phantom.tissue import Pose, Tissue


def uniform(frequency_mhz, seed=0):
    tissue = np.ones((20, 96, 96), np.float32)
    return speckle_envelope(np.random.default_rng(seed), tissue, (0.2, 0.05, 0.09), frequency_mhz)[
        6:-6, 6:-6, 6:-6
    ]


def neighbour_correlation(envelope, axis):
    envelope = np.moveaxis(envelope, axis, 0)
    return np.corrcoef(envelope[:-1].ravel(), envelope[1:].ravel())[0, 1]


@pytest.mark.parametrize("frequency_mhz", [12, 15, 18])
def test_uniform_speckle_has_the_rayleigh_ratio(frequency_mhz):
    envelope = uniform(frequency_mhz)
    assert envelope.mean() / envelope.std() == pytest.approx(1.91, abs=0.1)


def test_speckle_is_finer_at_a_higher_frequency_and_persists_between_frames():
    for axis in range(3):
        assert neighbour_correlation(uniform(12), axis) > neighbour_correlation(uniform(18), axis) > 0.2


@pytest.mark.parametrize("seed", range(5))
def test_cortex_is_bright_and_casts_a_shadow(seed):
    rng = np.random.default_rng(seed)
    joint = Joint(rng, "MCP", draw_build(rng, osteoarthritis=False), 0.5)
    tissue = Tissue(joint, Pose(-14, 0, 0, 0, 0), (1, 160, 64), (1, 0.1, 0.1))
    picture = render_bmode(rng, tissue, draw_settings(rng, 15, range_db=56, smoothing=0.5))
    into_bone = tissue.depth - tissue.surfaces.bone
    above, cortex, shadow = (
        picture[(into_bone > top) & (into_bone < bottom)].mean()
        for top, bottom in ((-3, -0.5), (0, 0.3), (2, 4))
    )
    assert cortex > 1.3 * above > 2.6 * shadow
