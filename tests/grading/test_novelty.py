import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from synovia.grading.model import Grader, build_backbone
from synovia.grading.novelty import RIDGE, distance, fit_cloud, texture


@pytest.mark.parametrize("views", [5, 50])
def test_the_distance_is_mahalanobis(views):
    known, new = np.split(np.random.default_rng(0).normal(3, range(1, 9), (views + 4, 8)), [views])
    cloud = fit_cloud(known)
    covariance = np.cov(known.T, ddof=0) + RIDGE * np.diag(cloud["scale"] ** 2)
    expected = cdist(new, [known.mean(axis=0)], "mahalanobis", VI=np.linalg.inv(covariance))[:, 0]
    assert distance(new, cloud) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "channels"),
    [("swin_t", 96 + 192), ("efficientnet_b0", 24 + 40), ("convnext_atto", 40 + 80), ("test_vit", 2 * 64)],
)
def test_a_texture_is_of_two_early_stages_and_of_its_own_picture_alone(name, channels):
    grader = Grader(build_backbone(name, "random", 64), fused=False).eval()
    pictures = torch.randint(256, (2, 3, 64, 64), dtype=torch.uint8, generator=torch.manual_seed(0))
    both = texture(grader, pictures)
    assert both.shape == (2, 6 * channels)
    torch.testing.assert_close(texture(grader, pictures[1:]), both[1:], atol=1e-4, rtol=1e-3)
    assert grader(pictures, pictures, torch.zeros(2, dtype=bool)).shape == (2, 4)  # no hook is left behind
