"""The settings of the grading half."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from synovia.settings.common import Listed, Names, OrdinalWeight, Training, distinct
from synovia.variants import Variant, sweep

Choosable = Literal["head", "backbones", "size", "aspect", "learning_rate", "epochs"]
FEWEST_MASKS, FEWEST_MASKED = 20, 5  # views and patients in each fold's training set, to learn an outline


def _metadata_columns(names: list[str]) -> list[str]:
    columns = distinct([re.sub(r"[\s_-]+", "_", name.strip()) for name in names])
    for column in columns:
        if re.fullmatch("grade|reader_.*|error_cause|patient|split|date|grey|doppler|mask", column):
            raise ValueError(f"'{column}' names a file or gives the answer away; take it out")
    return columns


class Grading(Training):
    backbones: Names
    size: Annotated[int, Field(ge=64, le=1024, multiple_of=4)]
    weights: Annotated[Literal["pretrained", "random"] | Path, Field(union_mode="left_to_right")]
    frozen_stages: Annotated[int, Field(ge=0, le=4)]
    head: Literal["linear", "attentive"] = "linear"  # attentive leaves the whole backbone frozen
    aspect: Annotated[float, Field(ge=0.25, le=4)] = 1  # height over width, as an attentive head sees it
    clean: bool = False
    ordinal_weight: OrdinalWeight
    ordinal_weights: Annotated[list[OrdinalWeight], Listed] = []
    compare_inputs: bool = False
    lesion_crop: bool = False
    outline: bool = False
    metadata: Annotated[list[str], Listed, AfterValidator(_metadata_columns)] = []
    doppler_dropout: Annotated[float, Field(ge=0, lt=1)]
    external_share: Annotated[float, Field(ge=0, le=0.4)]
    auto: Annotated[list[Choosable], Listed] = []  # type: ignore[assignment]

    def experiments(self) -> dict[str, dict[str, str]]:
        """The paper's experiments and ours, each on the first backbone."""
        main = self.backbones[0]
        found = {"ordinal_weight": sweep(main, "ordinal_weight", self.ordinal_weights, self.ordinal_weight)}
        if self.compare_inputs:
            alone = {picture: Variant(main, "inputs", picture).name for picture in ("grey", "doppler")}
            found["inputs"] = alone | {"fused": main}
        for branch in ("lesion_crop", "outline", "metadata"):
            if getattr(self, branch):
                found[branch] = {"without": main, "with": Variant(main, branch).name}
        return found
