"""Does a predicted outline help the grader? python measure/outline_link.py SHEET

SHEET is a grading sheet with a mask for every view. A small UNet++ per patient-level fold outlines the
views that it never saw. A ridge head on frozen Swin-T features then grades them out of fold, with and
without what the outline gives. The sheet's own masks show the most that a perfect segmenter could add.

A patient's masks still teach the segmenter that outlines others, as in any stacking. No segmenter sees a
grade, or the mask of a view that it outlines.
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, cross_val_predict
from sklearn.preprocessing import StandardScaler
from torch.nn import functional as F

from synovia.grading.cleaning import COLOUR
from synovia.grading.intervals import score_differences
from synovia.grading.metrics import GRADES, quadratic_kappa
from synovia.grading.model import build_backbone
from synovia.grading.preparation import prepare_view
from synovia.report.style import with_interval
from synovia.segmentation.densify.slices import train_slice_model
from synovia.segmentation.metrics import dice
from synovia.settings import Slices

SIZE, SEGMENTER_FOLDS, GRADER_FOLDS = 96, 2, 5
SLICES = Slices(size=(48, 48), width=0.25, epochs=10)
PENALTIES = np.logspace(-1, 2, 4)

sheet = Path(sys.argv[1])
cases = pd.read_csv(sheet).reindex(columns=["patient", "grade", "grey", "doppler", "mask"])
views = [
    prepare_view(*(None if pd.isna(name) else sheet.parent / name for name in names), size=SIZE, clean=True)
    for names in cases[["grey", "doppler", "mask"]].to_numpy()
]
grades, patients = cases["grade"].to_numpy(), cases["patient"].to_numpy()


def folds(count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    return list(StratifiedGroupKFold(count, shuffle=True, random_state=0).split(cases, grades, patients))


def out_of_fold_masks() -> np.ndarray:
    """(views, SIZE, SIZE). The epoch is chosen on training views, so that a fold has no say in its masks."""
    masks = np.zeros((len(views), SIZE, SIZE), bool)
    for seed, (training, unseen) in enumerate(folds(SEGMENTER_FOLDS)):
        frames = [(views[index]["grey"][1], views[index]["mask"]) for index in training]
        model = train_slice_model(frames, frames[::12], SLICES, seed=seed, report=lambda share: None)
        masks[unseen] = [model.logits(views[index]["grey"][1]) > 0 for index in unseen]
    return masks


@torch.no_grad()
def feature_maps(name: str) -> tuple[torch.Tensor, np.ndarray]:
    """The third stage's maps (views, C, h, w) and the pooled features (views, F) of one kind of picture."""
    backbone = build_backbone("swin_t", "pretrained").eval()
    mean, deviation = (
        255 * torch.tensor(backbone.pretrained_cfg[key])[:, None, None] for key in ("mean", "std")
    )
    maps, pooled = [], []
    for batch in torch.tensor(np.stack([view[name] for view in views])).split(16):
        last, (third,) = backbone.forward_intermediates((batch - mean) / deviation, indices=[2])
        maps.append(third)
        pooled.append(torch.cat([third.mean(dim=(2, 3)), backbone.forward_head(last)], dim=1))
    return torch.cat(maps), torch.cat(pooled).numpy()


def shape_measures(view: dict[str, np.ndarray], mask: np.ndarray) -> list[float]:
    """Size, thickness, proportions, raggedness and darkness."""
    if not mask.any():
        return [0.0] * 7
    outline, grey = mask.astype(np.uint8), view["grey"][1]
    rim = cv2.dilate(outline, np.ones((9, 9), np.uint8)) > outline
    hull = cv2.fillConvexPoly(np.zeros_like(outline), cv2.convexHull(cv2.findNonZero(outline)), 1)
    return [
        np.sqrt(mask.mean()),
        mask.sum(axis=0).max() / SIZE,
        np.log(view["aspect"] * mask.any(axis=1).sum() / mask.any(axis=0).sum()),
        mask.sum() / hull.sum(),
        rim.sum() / np.sqrt(mask.sum()),
        grey[mask].mean(),
        grey[mask].mean() - grey[rim | mask].mean(),
    ]


def doppler_share(view: dict[str, np.ndarray], mask: np.ndarray) -> list[float]:
    """The coloured share of the mask, and its root, since a few vessels already raise the grade."""
    share = (np.ptp(view["doppler"], axis=0) >= COLOUR)[mask].sum() / max(mask.sum(), 1)
    return [share, np.sqrt(share), float(view["has_doppler"])]


def pooled_inside(maps: torch.Tensor, masks: np.ndarray) -> np.ndarray:
    cover = F.adaptive_avg_pool2d(torch.tensor(masks)[:, None].float(), maps.shape[2:])
    return ((maps * cover).sum(dim=(2, 3)) / cover.sum(dim=(2, 3)).clamp_min(1e-6)).numpy()


def out_of_fold_grades(blocks: list[np.ndarray]) -> pd.DataFrame:
    """Each block of inputs weighs the same. The penalty and the cuts between grades come from inner folds."""
    predicted = np.zeros(len(cases), int)
    for training, unseen in folds(GRADER_FOLDS):
        scaled = [StandardScaler().fit(block[training]).transform(block) for block in blocks]
        inputs, known = np.hstack([block / np.sqrt(block.shape[1]) for block in scaled]), grades[training]
        inner = list(GroupKFold(4).split(training, groups=patients[training]))
        trials = {a: cross_val_predict(Ridge(a), inputs[training], known, cv=inner) for a in PENALTIES}
        penalty = min(trials, key=lambda a: np.square(trials[a] - known).mean())
        cuts = np.quantile(trials[penalty], [np.mean(known <= grade) for grade in GRADES[:-1]])
        predicted[unseen] = cuts.searchsorted(
            Ridge(penalty).fit(inputs[training], known).predict(inputs[unseen])
        )
    return cases[["patient", "grade"]].assign(predicted=predicted)


def compare(name: str, blocks: list[np.ndarray]) -> None:
    graded = out_of_fold_grades(blocks)
    gain = with_interval(score_differences(graded, plain)["kappa_quadratic"])
    print(f"{name}: κ {quadratic_kappa(grades, graded['predicted']):.3f}, gain {gain}")


drawn, outlined = np.stack([view["mask"] for view in views]), out_of_fold_masks()
print(f"{len(cases)} views of {len(set(patients))} patients; paired 95% intervals over patients; {SLICES}")
print(f"Out-of-fold Dice: mean {np.nanmean(list(map(dice, drawn, outlined))):.3f}")

grey_maps, grey_features = feature_maps("grey")
has_doppler = cases["doppler"].notna().any()
pictures = [grey_features, feature_maps("doppler")[1]] if has_doppler else [grey_features]
plain = out_of_fold_grades(pictures)
print(f"Pictures alone: κ {quadratic_kappa(grades, plain['predicted']):.3f}")
if has_doppler:
    everywhere = np.array([doppler_share(view, np.ones((SIZE, SIZE), bool)) for view in views])
    compare("No outline, the whole picture's Doppler share", [*pictures, everywhere])
for source, masks in {"Predicted": outlined, "The sheet's": drawn}.items():
    measures = [shape_measures, doppler_share] if has_doppler else [shape_measures]
    numbers = [np.array(list(map(measure, views, masks))) for measure in measures]
    compare(f"{source} outline, its measures", [*pictures, *numbers])
    compare(
        f"{source} outline, and features inside it", [*pictures, *numbers, pooled_inside(grey_maps, masks)]
    )
print(f"Processor time: {time.process_time():.0f} s")
