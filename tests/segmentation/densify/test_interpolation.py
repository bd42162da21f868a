import numpy as np
import pytest

from synovia.segmentation.densify.interpolation import corrected, interpolated
from synovia.segmentation.metrics import dice


def discs(radii):
    return np.hypot(*np.ogrid[-24:24, -24:24]) < np.array(radii)[:, None, None]


def only(mask, drawn):
    return mask & np.isin(np.arange(len(mask)), drawn)[:, None, None]


def test_interpolation_recovers_a_cone_from_its_ends():
    cone = discs(np.linspace(4, 20, 9))
    assert dice(cone, interpolated(only(cone, [0, 8]), [0, 8], 1.0)) > 0.98


def test_an_outline_shrinks_towards_an_empty_frame_and_beyond_the_last():
    filled = interpolated(discs([0, 0, 0, 0, 16, 0, 0, 0, 16, 0, 0, 0, 0, 0]), [0, 4, 8], 1.0)
    radii = np.sqrt(filled.sum(axis=(1, 2)) / np.pi)
    assert radii == pytest.approx([0, 4, 8, 12, 16, 16, 16, 16, 16, 12, 8, 4, 0, 0], abs=0.8)


def test_a_right_network_is_left_alone_even_beyond_the_last_outline():
    truth = discs([3, 9, 20, 6, 15, 4, 12, 12, 18, 5])
    assert (corrected(only(truth, [2, 4]), [2, 4], truth.astype(np.float16)) == truth).all()


def test_an_error_that_the_drawn_frames_share_is_taken_out_and_islands_are_dropped():
    truth = discs([8] * 9)
    probability = discs([14] * 9).astype(np.float16)
    probability[4, :3, :3] = 1
    assert (corrected(only(truth, [0, 8]), [0, 8], probability) == truth).all()


@pytest.mark.parametrize("seed", range(10))
def test_drawn_frames_never_change_and_the_others_are_never_read(seed):
    rng = np.random.default_rng(seed)
    mask, probability = rng.random((9, 6, 7)) < 0.3 * rng.integers(2, size=(9, 1, 1)), rng.random((9, 6, 7))
    drawn = sorted(rng.choice(9, rng.integers(1, 6), replace=False).tolist())
    for fill, extra in ((interpolated, 0.5), (corrected, probability)):
        filled = fill(mask, drawn, extra)
        assert (filled[drawn] == mask[drawn]).all()
        assert (filled == fill(only(mask, drawn), drawn, extra)).all()
