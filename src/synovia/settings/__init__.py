"""Every setting of a study, with its type and limits. The values come from the recipes."""

from typing import Annotated, Literal

from pydantic import Field

from synovia.settings.common import Count, Settings, Size, Training
from synovia.settings.grading import Grading
from synovia.settings.segmentation import Segmentation, Slices
from synovia.variants import Variant

__all__ = ["HALVES", "Grading", "Half", "Phantoms", "Segmentation", "Slices", "Study", "Training"]

Half = Literal["segmentation", "grading"]
HALVES: tuple[Half, ...] = ("segmentation", "grading")


class PhantomViews(Settings):
    patients: Count
    count: Annotated[int, Field(ge=1, le=100_000)]


class PhantomVolumes(PhantomViews):
    size: Size
    outlined_every: Count = 1


class Phantoms(Settings):
    volumes: PhantomVolumes
    views: PhantomViews


class Study(Settings):
    seed: Annotated[int, Field(ge=0, lt=2**31)]
    show_scans: bool = False
    phantoms: Phantoms
    segmentation: Segmentation | None = None
    grading: Grading | None = None

    @property
    def halves(self) -> list[Half]:
        return [half for half in HALVES if getattr(self, half)]

    def half(self, half: Half) -> Segmentation | Grading:
        return self.segmentation_settings if half == "segmentation" else self.grading_settings

    @property
    def segmentation_settings(self) -> Segmentation:
        """For code that only runs when the study has this half."""
        assert self.segmentation, "the study has no segmentation half"
        return self.segmentation

    @property
    def grading_settings(self) -> Grading:
        assert self.grading, "the study has no grading half"
        return self.grading

    def models(self, half: Half) -> list[str]:
        """The networks or backbones that a half compares: its main models."""
        return (
            self.segmentation_settings.networks if half == "segmentation" else self.grading_settings.backbones
        )

    def experiments(self, half: Half) -> dict[str, dict[str, str]]:
        """For each experiment that is on, the model of each arm. One arm is always a main model."""
        return {name: arms for name, arms in self.half(half).experiments().items() if len(arms) > 1}

    def all_models(self, half: Half) -> list[str]:
        """The main models, then those of the experiments."""
        arms = [model for experiment in self.experiments(half).values() for model in experiment.values()]
        return list(dict.fromkeys([*self.models(half), *arms]))

    def folds(self, half: Half, model: str = "") -> range:
        """The folds that ``model`` is trained on; by default, the main models'."""
        settings = self.half(half)
        first_only = Variant.parse(model).experiment and settings.experiment_folds == "first"
        return range(1, 2 if first_only else settings.folds + 1)

    def jobs(self) -> list[tuple[Half, str, int]]:
        """Every training of the study, as (half, model, fold)."""
        return [
            (half, model, fold)
            for half in self.halves
            for model in self.all_models(half)
            for fold in self.folds(half, model)
        ]
