"""Every setting of a study, with its type and limits. The values come from the recipes."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from synovia.variants import Variant, sweep

Half = Literal["segmentation", "grading"]
HALVES: tuple[Half, ...] = ("segmentation", "grading")


def _listed(value: object) -> object:
    """Take ``unet3d`` and ``unet3d,swindaf3d`` for the lists that they plainly mean."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",")]
    return [value] if isinstance(value, int | float) else value


def _distinct(names: list[str]) -> list[str]:
    return list(dict.fromkeys(name.lower() for name in names))


def _metadata_columns(names: list[str]) -> list[str]:
    columns = _distinct([re.sub(r"[\s_-]+", "_", name.strip()) for name in names])
    for column in columns:
        if re.fullmatch("grade|reader_.*|error_cause|patient|split|date|grey|doppler|mask", column):
            raise ValueError(f"'{column}' names a file or gives the answer away; take it out")
    return columns


Listed = BeforeValidator(_listed)
Names = Annotated[list[str], Field(min_length=1), Listed, AfterValidator(_distinct)]
Count = Annotated[int, Field(ge=1)]
Side = Annotated[int, Field(ge=4, le=1024)]
Size = Annotated[tuple[Side, Side, Side], Listed]
Axis = Annotated[int, Field(ge=0, le=2)]
Share = Annotated[float, Field(gt=0, le=1)]
Millimetres = Annotated[float, Field(gt=0, le=100)]
Step = Annotated[Millimetres | None, BeforeValidator(lambda step: None if step in ("", "null") else step)]
Width = Annotated[float, Field(gt=0, le=4)]
Window = Annotated[int, Field(ge=2, le=16)]
OrdinalWeight = Annotated[float, Field(ge=0)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class PhantomViews(Settings):
    patients: Count
    count: Annotated[int, Field(ge=1, le=100_000)]


class PhantomVolumes(PhantomViews):
    size: Size
    outlined_every: Count = 1


class Phantoms(Settings):
    volumes: PhantomVolumes
    views: PhantomViews


class Training(Settings):
    """What the two halves have in common."""

    sheet: Path | None = None
    dataset: str = "your data"
    columns: dict[str, str] = {}
    mask_values: Annotated[list[Count], Field(min_length=1), Listed] | None = None
    test_share: Annotated[float, Field(gt=0, le=0.5)]
    folds: Annotated[int, Field(ge=1, le=50)]
    epochs: Count
    batch_size: Count
    optimiser: Literal["adam", "adamw"]
    learning_rate: Annotated[float, Field(gt=0)]
    weight_decay: Annotated[float, Field(ge=0)]
    schedule: Literal["constant", "cosine"]
    warmup_epochs: Annotated[float, Field(ge=0)]
    patience: Count | None
    experiment_folds: Literal["first", "all"] = "all"


class Slices(Settings):
    """The 2D network that fills in the frames that nobody outlined."""

    size: Annotated[tuple[Side, Side], Listed] = (256, 256)
    width: Width = 1.0
    epochs: Count = 50


class Segmentation(Training):
    networks: Names
    size: Size
    width: Width
    feature_size: Count
    window: Window
    feature_sizes: Annotated[list[Count], Listed] = []
    windows: Annotated[list[Window], Listed] = []
    crop: Annotated[tuple[Share, Share, Share], Listed] | None = None
    spacing_mm: Annotated[tuple[Step, Step, Step], Listed] = (None, None, None)
    tolerance_mm: Millimetres = 0.5
    densify: bool = False
    slices: Slices = Slices()
    flips: Annotated[list[Literal["elevation", "axial", "lateral"]], Listed]
    segment: str | None = None
    sweep_axis: Axis = 0
    beam_axis: Axis = 1

    @model_validator(mode="after")
    def _axes_differ(self) -> Self:
        if self.sweep_axis == self.beam_axis:
            raise ValueError("sweep_axis and beam_axis must be different axes; set both")
        return self

    def experiments(self) -> dict[str, dict[str, str]]:
        """The paper's sensitivity study, which is about SwinDAF3D."""
        if "swindaf3d" not in self.networks:
            return {}
        return {
            "feature_size": sweep("swindaf3d", "feature_size", self.feature_sizes, self.feature_size),
            "window": sweep("swindaf3d", "window", self.windows, self.window),
        }


class Grading(Training):
    backbones: Names
    size: Annotated[int, Field(ge=64, le=1024, multiple_of=4)]
    weights: Annotated[Literal["pretrained", "random"] | Path, Field(union_mode="left_to_right")]
    frozen_stages: Annotated[int, Field(ge=0, le=4)]
    clean: bool = False
    ordinal_weight: OrdinalWeight
    ordinal_weights: Annotated[list[OrdinalWeight], Listed] = []
    compare_inputs: bool = False
    lesion_crop: bool = False
    metadata: Annotated[list[str], Listed, AfterValidator(_metadata_columns)] = []
    doppler_dropout: Annotated[float, Field(ge=0, lt=1)]
    external_share: Annotated[float, Field(ge=0, le=0.4)]

    def experiments(self) -> dict[str, dict[str, str]]:
        """The paper's experiments, each on the first backbone."""
        main = self.backbones[0]
        found = {"ordinal_weight": sweep(main, "ordinal_weight", self.ordinal_weights, self.ordinal_weight)}
        if self.compare_inputs:
            alone = {picture: Variant(main, "inputs", picture).name for picture in ("grey", "doppler")}
            found["inputs"] = alone | {"fused": main}
        for branch in ("lesion_crop", "metadata"):
            if getattr(self, branch):
                found[branch] = {"without": main, "with": Variant(main, branch).name}
        return found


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
