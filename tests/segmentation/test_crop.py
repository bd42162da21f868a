import numpy as np
import pytest

from synovia.data.volumes import Volume
from synovia.preparing import prepare_run
from synovia.segmentation.metrics import dice
from synovia.segmentation.preparation import Grid


def test_the_crop_keeps_the_centre_and_a_perfect_network_misses_the_rest():
    scan = Volume(np.zeros((4, 8, 12)))
    reference = np.zeros((4, 8, 12), bool)
    reference[:, 2:6, 0:6] = True  # the crop keeps columns 3 to 8, so half of this
    grid = Grid((4, 8, 6), None, (0, 1, 2), crop=(1, 1, 0.5))
    on_grid = grid.mask(reference, scan)
    assert np.array_equal(on_grid, reference[..., 3:9])
    assert dice(reference, grid.restore(on_grid, scan)) == pytest.approx(2 * 0.5 / 1.5)


@pytest.mark.parametrize(("crop", "is_cut"), [("[1, 1, 0.1]", True), ("[1, 1, 1]", False)])
def test_the_user_hears_before_training_that_a_crop_cuts_masks(own_study, tmp_path, capsys, crop, is_cut):
    run = prepare_run(own_study("grading=null", f"segmentation.crop={crop}"), tmp_path)
    assert ("the crop cuts off part of" in capsys.readouterr().err) == is_cut
    assert run.cases("segmentation")["cropped_share"].any() == is_cut
