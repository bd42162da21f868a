"""The settings of the segmentation half."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from synovia.settings.common import (
    Axis,
    Count,
    Listed,
    Millimetres,
    Names,
    Settings,
    Share,
    Side,
    Size,
    Step,
    Training,
    Width,
    Window,
)
from synovia.variants import sweep

Change = Literal["turn", "warp", "gain", "blur", "noise"]
Choosable = Literal["size", "voxel_mm", "patch", "levels", "normalise", "epochs"]


class Slices(Settings):
    """The 2D network that fills in the frames that nobody outlined."""

    size: Annotated[tuple[Side, Side], Listed] = (256, 256)
    width: Width = 1.0
    epochs: Count = 50


class Segmentation(Training):
    networks: Names
    size: Size
    voxel_mm: Annotated[tuple[Step, Step, Step], Listed] = (None, None, None)
    patch: Size | None = None
    normalise: Literal["scan", "field"] = "scan"
    levels: Annotated[int, Field(ge=1, le=8)] = 4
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
    augment: Annotated[list[Change], Listed] = ["turn", "gain", "blur", "noise"]
    test_shift: bool = False
    segment: str | None = None
    sweep_axis: Axis = 0
    beam_axis: Axis = 1
    auto: Annotated[list[Choosable], Listed] = []  # type: ignore[assignment]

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
