"""A small segmenter on a frozen backbone's cells, and what is measured of its outlines.

It is two regressions, so it is fitted in seconds and has no epochs or random draws. The first marks the
parts of each cell that lie in the mask. The second fits that rough outline to the picture's grey levels.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn import functional as F

from synovia.grading.cleaning import COLOUR

PARTS, POINTS = 4, 8  # along a cell's side, in the rough outline and in the fitted one
RIDGE = 0.03  # as a share of each feature's variance
GROUPS = 5  # of patients, each outlined by what the others taught
MOST_POINTS = 200_000  # which settle the second regression's seven numbers
CLUES = 6
SPECK = 0.002  # of the picture; an outline much smaller than this has no brightness or flow to speak of
MEASURES = ["size", "thickness", "width", "brightness", "doppler_share", "root_of_doppler_share"]


def sketch(grey: Tensor, doppler: Tensor, grid: tuple[int, int]) -> Tensor:
    """Map uint8 pictures (B, 3, H, W) to their grey level and their colour (B, 2, h, w), at ``POINTS``."""
    level = grey[:, 1] / 255
    coloured = doppler.amax(dim=1) - doppler.amin(dim=1) >= COLOUR
    both = torch.stack([level - level.mean(dim=(1, 2), keepdim=True), coloured], dim=1)
    return F.adaptive_avg_pool2d(both, (POINTS * grid[0], POINTS * grid[1]))


def measure(outlines: Tensor, sketches: Tensor, has_doppler: Tensor) -> Tensor:
    """The ``MEASURES`` (B, 6) of soft outlines (B, h, w), in shares of the picture; NaN without Doppler."""
    area = outlines.mean(dim=(1, 2))
    brightness, share = ((outlines[:, None] * sketches).mean(dim=(2, 3)) / (area[:, None] + SPECK)).T
    share = share.where(has_doppler.to(share.device, non_blocking=True), torch.nan)
    thickness, width = outlines.mean(dim=1).amax(dim=1), outlines.amax(dim=1).mean(dim=1)
    # The root, since a few vessels already raise the grade.
    return torch.stack([area.sqrt(), thickness, width, brightness, share, share.sqrt()], dim=1)


class Outliner(nn.Module):
    rough: Tensor
    fine: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("rough", torch.zeros(2 * channels + 1, PARTS**2))
        self.register_buffer("fine", torch.zeros(CLUES + 1))

    def forward(self, cells: Tensor, sketches: Tensor) -> Tensor:
        """Map cells (B, 2, rows, columns, C) and ``sketch`` to the chance of lying inside (B, h, w)."""
        return self._refine(_features(cells) @ self.rough, sketches)

    def fit(
        self, cells: Callable[[int], Tensor], sketches: Tensor, masks: dict[int, Tensor], patients: pd.Series
    ) -> Tensor:
        """Learn from the ``masks`` (H, W) of some views, by position. Return every view's outline (N, h, w).

        A view's rough outline is learnt without its own patient, so it is no better than a new view's.
        """
        masked_first = pd.concat([patients.iloc[list(masks)], patients]).unique()
        groups = pd.Index(masked_first).get_indexer(patients) % GROUPS
        covers = {
            view: F.adaptive_avg_pool2d(mask[None].float(), (sketches.shape[2], sketches.shape[3]))
            for view, mask in masks.items()
        }
        squares = self.rough.new_zeros(GROUPS, len(self.rough), len(self.rough))
        products = self.rough.new_zeros(GROUPS, *self.rough.shape)
        for view, cover in covers.items():
            features = _features(cells(view)[None]).flatten(0, 2)
            parts = F.pixel_unshuffle(F.avg_pool2d(cover, POINTS // PARTS), PARTS).flatten(1).T
            squares[groups[view]].addmm_(features.T, features)
            products[groups[view]].addmm_(features.T, parts)
        self.rough = _ridge(squares, products)
        others = ~torch.eye(GROUPS, dtype=torch.bool)
        without = [_ridge(squares[kept], products[kept]) for kept in others]
        rough = [_features(cells(view)[None]) @ without[group] for view, group in enumerate(groups)]

        share = MOST_POINTS / (len(masks) * sketches[0, 0].numel())
        draws, clues, inside = torch.Generator().manual_seed(0), [], []
        for view, cover in covers.items():
            drawn = torch.rand(cover.shape, generator=draws) < share
            clues.append(_clues(rough[view], sketches[view, None])[drawn])
            inside.append(cover[drawn] > 0.5)
        self.fine = fit_logistic(torch.cat(clues), torch.cat(inside).long(), torch.ones(2))[:, 0]
        return torch.cat([self._refine(each, sketches[view, None]) for view, each in enumerate(rough)])

    def _refine(self, rough: Tensor, sketches: Tensor) -> Tensor:
        return (with_one(_clues(rough, sketches)) @ self.fine).sigmoid()


def with_one(features: Tensor) -> Tensor:
    """A last feature of 1, whose weight is the intercept."""
    return F.pad(features, (0, 1), value=1)


def fit_logistic(features: Tensor, classes: Tensor, weights: Tensor) -> Tensor:
    """From ``with_one(features)`` (N, F + 1) to a logit for each class, or for the second of two.

    Each class has one of the ``weights``, and one average case is added to it, so that none is absent.
    """
    deviation, mean = torch.std_mean(features.double(), dim=0, correction=0)
    deviation = deviation.clamp_min(1e-4)
    standard = F.pad((features - mean) / deviation, (0, 0, 0, len(weights))).numpy()
    fitted = LogisticRegression(solver="newton-cholesky").fit(
        standard, [*classes.tolist(), *range(len(weights))], np.append(weights[classes], [1] * len(weights))
    )
    slopes = torch.tensor(fitted.coef_) / deviation
    return torch.column_stack([slopes, torch.tensor(fitted.intercept_) - slopes @ mean]).T.float()


def _features(cells: Tensor) -> Tensor:
    """Both versions of each cell side by side, since their difference tells its left from its right."""
    return with_one(cells.float().movedim(1, -2).flatten(-2))


def _ridge(squares: Tensor, products: Tensor) -> Tensor:
    """Solve a ridge regression from some groups' sums XᵀX (G, F, F) and XᵀY (G, F, K). X ends in ones."""
    square = squares.sum(dim=0).double()
    scatter = square.diagonal() - square[-1] ** 2 / square[-1, -1]
    # A channel can be all but constant, and its scatter then nothing but rounding.
    penalty = RIDGE * scatter + 1e-5 * square.diagonal() + 1e-6
    return torch.linalg.solve(square + penalty.diag(), products.sum(dim=0).double()).float()


def _clues(rough: Tensor, sketches: Tensor) -> Tensor:
    """From rough outlines (B, rows, columns, PARTS²): what is known at and around each point (B, h, w, 6)."""
    outline = F.interpolate(F.pixel_shuffle(rough.movedim(3, 1), PARTS), sketches.shape[2:], mode="bilinear")
    level, inside = sketches[:, :1], outline.relu()
    level_inside = _blur(inside * level, 15) / (_blur(inside, 15) + 0.01)
    clues = [outline, _blur(outline, 7), level, _blur(level, 3), _blur(level, 9), level_inside]
    return torch.cat(clues, dim=1).movedim(1, 3)


def _blur(maps: Tensor, side: int) -> Tensor:
    return F.avg_pool2d(maps, side, stride=1, padding=side // 2, count_include_pad=False)
