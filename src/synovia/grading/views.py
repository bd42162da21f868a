"""Prepared views, as one model takes them in."""

from pathlib import Path

import pandas as pd
import torch
from safetensors.torch import load, save
from torch import Tensor
from torch.utils.data import Dataset
from torchvision.transforms import v2

from synovia.data.cohorts import load_prepared
from synovia.grading.attentive import Describer
from synovia.grading.metadata import encode_metadata
from synovia.grading.preparation import INPUTS
from synovia.locks import waiting_for
from synovia.outputs import atomic
from synovia.progress import counted
from synovia.runs import Run
from synovia.variants import Variant


class Views(Dataset):
    """Yields the grader's inputs and the grade, augmented if they are ``for_training``."""

    def __init__(self, run: Run, model: str, cases: pd.DataFrame, *, for_training: bool = False) -> None:
        self.run, self.variant, self.cases, self.for_training = run, Variant.parse(model), cases, for_training
        self.settings = run.study.grading_settings
        self.keys, self.grades = cases["prepared"].tolist(), cases["grade"].tolist()
        self.names = [*INPUTS, "lesion"] if self.variant.experiment == "lesion_crop" else INPUTS
        if self.variant.experiment == "metadata":
            self.metadata = torch.tensor(encode_metadata(run.cases("grading")).loc[cases["case"]].to_numpy())
        # Nothing here touches colour, which is the Doppler signal.
        crop = v2.RandomResizedCrop(self.settings.size, scale=(0.75, 1), ratio=(0.85, 1.18))
        self.augment = v2.Compose([crop, v2.RandomHorizontalFlip()])

    def __len__(self) -> int:
        return len(self.cases)

    def __getitem__(self, index: int) -> tuple[Tensor | int, ...]:
        return *self.inputs(index), self.grades[index]

    def inputs(self, index: int) -> list[Tensor]:
        """The arguments of ``Grader.forward``, without the batch's axis."""
        grey, doppler, has_doppler, *branch = self._load(self.keys[index])
        if self.for_training:
            grey, doppler, *branch = self._vary(torch.stack([grey, doppler, *branch]))
            # Dropped at random, so that a missing Doppler picture is no clue to the grade.
            has_doppler = has_doppler & (torch.rand(()) >= self.settings.doppler_dropout)
        if self.variant.experiment == "metadata":
            branch = [self.metadata[index]]
        return [doppler if self.variant.value == "doppler" else grey, doppler, has_doppler, *branch]

    def _load(self, key: str) -> list[Tensor]:
        return [torch.from_numpy(array) for array in load_prepared(self.run, key, self.names)]

    def _vary(self, pictures: Tensor) -> Tensor:
        return self.augment(pictures)


class SketchedViews(Dataset):
    """Views with their ``sketches`` (views, 2, h, w), as a linked grader is validated on them."""

    def __init__(self, views: Views, sketches: Tensor) -> None:
        self.views, self.sketches = views, sketches

    def __len__(self) -> int:
        return len(self.views)

    def __getitem__(self, index: int) -> tuple[Tensor | int, ...]:
        return *self.views.inputs(index), self.sketches[index], self.views.grades[index]


class CellViews(Views):
    """The same views as a frozen backbone's ``cells``, which are cached on disk and read view by view."""

    def __init__(
        self,
        describer: Describer,
        run: Run,
        model: str,
        cases: pd.DataFrame,
        *,
        for_training: bool = False,
    ) -> None:
        super().__init__(run, model, cases, for_training=for_training)
        # Folds and models share the folder, but other weights never do.
        self.folder = run.cache / f"cells-{describer.cells_digest()}{'-lesion' * ('lesion' in self.names)}"
        self.folder.mkdir(exist_ok=True)
        with waiting_for(self.folder / "filling.lock", "describing the pictures"):
            missing = [key for key in dict.fromkeys(self.keys) if not self._file(key).exists()]
            for key in counted(missing, "describing the pictures"):
                self._describe(describer, key)

    def _describe(self, describer: Describer, key: str) -> None:
        arrays = dict(zip(self.names, super()._load(key), strict=True))
        if not arrays.pop("has_doppler"):
            del arrays["doppler"]
        cells = describer.cells(torch.stack([*arrays.values()]).to(describer.mean.device)).cpu()
        with atomic(self._file(key)) as partial:
            partial.write_bytes(save(dict(zip(arrays, map(torch.clone, cells), strict=True))))

    def _load(self, key: str) -> list[Tensor]:
        cells = load(self._file(key).read_bytes())
        lacking = {
            "doppler": torch.zeros_like(cells["grey"]),
            "has_doppler": torch.tensor("doppler" in cells),
        }
        return [(lacking | cells)[name] for name in self.names]

    def _vary(self, pictures: Tensor) -> Tensor:
        """One of the two versions, plain or mirrored."""
        return pictures[:, torch.randint(2, (1,))]

    def _file(self, key: str) -> Path:
        return self.folder / f"{key}.safetensors"
