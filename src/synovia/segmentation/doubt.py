"""When to doubt an outline: the folds disagree, or the scan is unlike those that they were trained on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file, save
from torch.nn import functional as F

from synovia.outputs import atomic
from synovia.segmentation.metrics import dice

Traits = Mapping[str, np.ndarray]

# What each trait is called, and a difference in it that is too small to matter however alike the scans are.
_TRAITS = {
    "extent": ("its size in millimetres", 0.15),
    "brightness": ("its spread of brightness", 0.1),
    "grain": ("its grain", 0.05),
    "layout": ("where it is bright and dark", 0.1),
}
_RARE = 0.05
_MARGIN = 1.5  # over the distance that is rare among development scans


def traits(image: np.ndarray, extent_mm: np.ndarray) -> Traits:
    """A few numbers for each trait of a prepared image (frames, rows, columns)."""
    voxels = torch.from_numpy(image)
    sample = image.ravel()[:: 1 + image.size // 200_000]
    roughness = [voxels.diff(dim=axis).square().mean().sqrt().item() for axis in range(3)]
    return {
        "extent": np.log(extent_mm),
        "brightness": np.percentile(sample, [2, 10, 25, 50, 75, 90, 98]),
        "grain": np.array(roughness),
        "layout": F.adaptive_avg_pool3d(voxels[None], (3, 6, 3)).flatten().numpy(),
    }


def agreements(by_fold: np.ndarray) -> list[float]:
    """Each fold's Dice with the others' average, from probabilities (folds, frames, rows, columns)."""
    total = by_fold.sum(axis=0)
    return [dice(fold > 0.5, total - fold > (len(by_fold) - 1) / 2) for fold in by_fold]


@dataclass(frozen=True)
class Doubts:
    """The development scans' traits (scans, n), a ``<trait>_limit`` for each, and ``least_agreement``."""

    arrays: dict[str, np.ndarray]

    @classmethod
    def learn(cls, scans: Sequence[Traits], patients: Iterable[str], held_out: Sequence[float]) -> "Doubts":
        """``held_out`` has, for development scans, the agreement of the fold that never trained on each.

        Like a new scan, each development scan is compared with other patients' scans only.
        """
        owners = np.array(list(patients))
        arrays = {"least_agreement": np.quantile(held_out or [0.0], [_RARE], method="lower")}
        for name, (_, slight) in _TRAITS.items():
            known = np.stack([scan[name] for scan in scans])
            nearest = [_nearest(row, known[owners != own]) for row, own in zip(known, owners, strict=True)]
            limit = max(slight, _MARGIN * np.quantile(nearest, 1 - _RARE))
            arrays |= {name: known, f"{name}_limit": np.array([limit])}
        return cls(arrays)

    @classmethod
    def read(cls, path: Path) -> "Doubts":
        return cls(load_file(path))

    def write(self, path: Path) -> None:
        with atomic(path) as partial:
            partial.write_bytes(save(self.arrays))

    def unlike(self, scan: Traits) -> str:
        """A sentence on how the scan differs from every development scan; empty if it does not."""
        ways = [
            words
            for name, (words, _) in _TRAITS.items()
            if _nearest(scan[name], self.arrays[name]) > self.arrays[f"{name}_limit"][0]
        ]
        listed = " and ".join(filter(None, [", ".join(ways[:-1]), *ways[-1:]]))
        return listed and f"This scan is unlike the training scans in {listed}."

    def disputed(self, agreement: float) -> str:
        """A sentence if the folds agree less than on nearly all development scans."""
        (least,) = self.arrays["least_agreement"]
        if not agreement < least:
            return ""
        return (
            f"The folds disagree: their outlines overlap by a Dice of {agreement:.3f}, "
            f"where {1 - _RARE:.0%} of development scans reach {least:.3f}."
        )


def _nearest(row: np.ndarray, known: np.ndarray) -> float:
    """The root mean square distance to the closest of ``known``. What is unmeasured differs by nothing."""
    return float(np.sqrt(np.nan_to_num((known - row) ** 2).mean(axis=1).min()))
