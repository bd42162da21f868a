"""How unlike the development set a grey-scale picture is.

A grader's last layers keep little but the grade, and hold any picture to be one of the four. Its early
layers still describe speckle, scale and layering, and have not learnt the training pictures by heart.
"""

from contextlib import ExitStack, suppress
from math import isqrt
from typing import Any

import numpy as np
import torch
from sklearn.model_selection import GroupKFold
from sklearn.utils.extmath import randomized_svd
from torch import Tensor
from torch.nn import functional as F

from synovia.grading.attentive import AttentiveGrader
from synovia.grading.model import Grader

DEPTH_BANDS = 4
RIDGE = 1.0  # the variance allowed in directions that no known picture varies in; a feature's own is 1
MOST_AXES = 256
HELD_OUT_PARTS = 10


class _SeenEnoughError(Exception):
    """Ends a forward pass that has reached the last layer of interest."""


@torch.no_grad()
def texture(grader: Grader | AttentiveGrader, pictures: Tensor) -> Tensor:
    """Describe uint8 pictures (B, 3, H, W) by (B, F), from two early stages of the backbone.

    Each channel gives its mean and its spread, and its mean in bands of depth, since organs differ in how
    their tissues are layered.
    If timm does not describe the backbone's stages, its final features stand in.
    """
    backbone: Any = grader.backbone
    stages = [info["module"] for info in getattr(backbone, "feature_info", []) if info["reduction"] > 2]
    tapped = {stages[max(0, round(len(stages) * share) - 1)] for share in (0.25, 0.5) if stages}
    found: list[Tensor] = []

    def describe(_layer: object, _inputs: object, maps: Tensor) -> None:
        if maps.ndim == 3:
            side = isqrt(maps.shape[1] - getattr(backbone, "num_prefix_tokens", 0))
            maps = maps[:, -(side**2) :].mT.unflatten(2, (side, side))
        elif getattr(backbone, "output_fmt", "NCHW") == "NHWC":
            maps = maps.movedim(-1, 1)
        bands = F.adaptive_avg_pool2d(maps, (DEPTH_BANDS, 1)).flatten(1)
        found.append(torch.cat([bands, *torch.std_mean(maps, dim=(2, 3), correction=0)], dim=1))
        if len(found) == len(tapped):
            raise _SeenEnoughError

    with ExitStack() as hooks, suppress(_SeenEnoughError):
        for name in tapped:
            hooks.enter_context(backbone.get_submodule(name).register_forward_hook(describe))
        found.append(backbone((pictures - grader.mean) / grader.deviation))
    return torch.cat(found, dim=1)


def fit_cloud(features: np.ndarray) -> dict[str, np.ndarray]:
    """The centre, scales and main axes of ``features`` (views, F). No single view's are kept."""
    centre, scale = features.mean(axis=0), features.std(axis=0)
    scale = scale + 0.01 * scale.mean() + 1e-9  # a channel that is dead in training must not decide alone
    kept = min(MOST_AXES, *features.shape)
    _, lengths, axes = randomized_svd((features - centre) / scale, kept, n_iter=1, random_state=0)
    variances = lengths[:, None] ** 2 / len(features)
    return {
        "centre": centre,
        "scale": scale,
        "axes": axes * np.sqrt(variances / (variances + RIDGE)),
    }


def distance(features: np.ndarray, cloud: dict[str, np.ndarray]) -> np.ndarray:
    """Each view's Mahalanobis distance (views,) from a cloud, with ``RIDGE`` added to its covariance."""
    standard = (features.astype(float) - cloud["centre"]) / cloud["scale"]
    unexplained = np.square(standard).sum(axis=1) - np.square(standard @ cloud["axes"].T).sum(axis=1)
    return np.sqrt(unexplained.clip(0) / RIDGE)


def held_out_distances(features: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """Each view's distance (views,) from a cloud that was fitted without its patient."""
    distances = np.empty(len(features))
    for known, unseen in GroupKFold(min(HELD_OUT_PARTS, len(set(patients)))).split(features, groups=patients):
        distances[unseen] = distance(features[unseen], fit_cloud(features[known]))
    return distances
