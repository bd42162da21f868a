"""Every setting of a study, with its type and limits. The values come from the recipes."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

Half = Literal["segmentation", "grading"]
HALVES: tuple[Half, ...] = ("segmentation", "grading")


def _listed(value: object) -> object:
    """Take ``unet3d`` and ``unet3d,swindaf3d`` for the lists that they plainly mean."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",")]
    return [value] if isinstance(value, int) else value


def _distinct(names: list[str]) -> list[str]:
    return list(dict.fromkeys(name.lower() for name in names))


Listed = BeforeValidator(_listed)
Names = Annotated[list[str], Field(min_length=1), Listed, AfterValidator(_distinct)]
Count = Annotated[int, Field(ge=1)]
Side = Annotated[int, Field(ge=4, le=1024)]
Size = Annotated[tuple[Side, Side, Side], Listed]
Axis = Annotated[int, Field(ge=0, le=2)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class PhantomViews(Settings):
    patients: Count
    count: Annotated[int, Field(ge=1, le=100_000)]


class PhantomVolumes(PhantomViews):
    size: Size


class Phantoms(Settings):
    volumes: PhantomVolumes
    views: PhantomViews


class Training(Settings):
    """What the two halves have in common."""

    sheet: Path | None = None
    dataset: str = "your data"
    columns: dict[str, str] = {}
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


class Segmentation(Training):
    networks: Names
    size: Size
    width: Annotated[float, Field(gt=0, le=4)]
    feature_size: Count
    window: Annotated[int, Field(ge=2, le=16)]
    flips: Annotated[list[Literal["elevation", "axial", "lateral"]], Listed]
    mask_values: Annotated[list[Count], Field(min_length=1), Listed] | None = None
    segment: str | None = None
    sweep_axis: Axis = 0
    beam_axis: Axis = 1

    @model_validator(mode="after")
    def _axes_differ(self) -> Self:
        if self.sweep_axis == self.beam_axis:
            raise ValueError("sweep_axis and beam_axis must be different axes; set both")
        return self


class Grading(Training):
    backbones: Names
    size: Annotated[int, Field(ge=64, le=1024, multiple_of=4)]
    weights: Annotated[Literal["pretrained", "random"] | Path, Field(union_mode="left_to_right")]
    frozen_stages: Annotated[int, Field(ge=0, le=4)]
    ordinal_weight: Annotated[float, Field(ge=0)]
    doppler_dropout: Annotated[float, Field(ge=0, lt=1)]
    external_share: Annotated[float, Field(ge=0, le=0.4)]


class Study(Settings):
    seed: Annotated[int, Field(ge=0, lt=2**31)]
    show_scans: bool = False
    phantoms: Phantoms
    segmentation: Segmentation | None = None
    grading: Grading | None = None

    @property
    def halves(self) -> list[Half]:
        return [half for half in HALVES if getattr(self, half)]

    def half(self, half: Half) -> Training:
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
        """The networks or backbones that a half trains."""
        return (
            self.segmentation_settings.networks if half == "segmentation" else self.grading_settings.backbones
        )

    def jobs(self) -> list[tuple[Half, str, int]]:
        """Every training of the study, as (half, model, fold)."""
        return [
            (half, model, fold)
            for half in self.halves
            for model in self.models(half)
            for fold in range(1, self.half(half).folds + 1)
        ]
