"""The names of a study's models: an architecture, and what an experiment changes about it."""

from dataclasses import dataclass
from typing import Self

# Experiments that only tune a number.
TUNINGS = {"feature_size": int, "window": int, "ordinal_weight": float}


@dataclass(frozen=True)
class Variant:
    """``swin_t`` is a main model. ``swin_t+inputs=grey`` and ``swin_t+lesion_crop`` belong to experiments."""

    architecture: str
    experiment: str = ""
    value: str = ""

    @classmethod
    def parse(cls, model: str) -> Self:
        architecture, _, change = model.partition("+")
        experiment, _, value = change.partition("=")
        return cls(architecture, experiment, value)

    @property
    def name(self) -> str:
        return "=".join(
            filter(None, ["+".join(filter(None, [self.architecture, self.experiment])), self.value])
        )

    @property
    def can_stand_in(self) -> bool:
        """Whether this experiment's model needs no more of a new case than the main one does."""
        return self.experiment in {*TUNINGS, "outline"}

    @property
    def changes(self) -> dict[str, float]:
        """The settings in which this model differs from the study's."""
        return {self.experiment: TUNINGS[self.experiment](self.value)} if self.experiment in TUNINGS else {}


def sweep(architecture: str, setting: str, values: list[float] | list[int], own: float) -> dict[str, str]:
    """The model for each value of a setting. The study's ``own`` value is the main model, trained once."""
    return {
        f"{value:g}": architecture if value == own else Variant(architecture, setting, f"{value:g}").name
        for value in sorted({*values, own})
    }
