import numpy as np
import torch

from synovia.segmentation.prediction import FoldSegmenters


def test_the_shifted_pass_is_moved_back_before_it_is_averaged():
    def network(volume):
        """Copies its input, but is blind in every other frame."""
        return volume * (torch.arange(6) % 2)[:, None, None]

    segmenters = FoldSegmenters.__new__(FoldSegmenters)
    vars(segmenters).update(networks=[network], device=torch.device("cpu"), test_shift=True)
    image = torch.randn(6, 7, 8, generator=torch.Generator().manual_seed(0))
    (found,) = segmenters.probabilities(image.numpy())
    assert np.allclose(found[:-1, :-1, :-1], (image.sigmoid()[:-1, :-1, :-1] + 0.5) / 2)
