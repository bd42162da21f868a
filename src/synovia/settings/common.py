"""The types of settings, and the settings that both halves have."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field


def _listed(value: object) -> object:
    """Take ``unet3d`` and ``unet3d,swindaf3d`` for the lists that they plainly mean."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",")]
    return [value] if isinstance(value, int | float) else value


def distinct(names: list[str]) -> list[str]:
    return list(dict.fromkeys(name.lower() for name in names))


def _plain_names(names: list[str]) -> list[str]:
    """A model's name becomes a folder's, and may come from somebody else's run."""
    for name in names:
        if re.search(r"^\.|[/\\:]", name):
            raise ValueError(f"{name!r} is a path or an address; give the model's plain name")
    return distinct(names)


Listed = BeforeValidator(_listed)
Names = Annotated[list[str], Field(min_length=1), Listed, AfterValidator(_plain_names)]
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
    optimiser: Literal["adam", "adamw", "muon"]
    learning_rate: Annotated[float, Field(gt=0)]
    weight_decay: Annotated[float, Field(ge=0)]
    schedule: Literal["constant", "cosine", "linear"]
    warmup_epochs: Annotated[float, Field(ge=0)]
    patience: Count | None
    keep: Literal["best", "last"] = "best"
    auto: Annotated[list[str], Listed] = []  # the settings that are chosen from the data
    experiment_folds: Literal["first", "all"] = "all"
