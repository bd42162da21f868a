"""Scores as ``synovia score`` prints them: a table for people, or JSON for programs."""

import json
from dataclasses import dataclass, field
from math import isfinite
from typing import Any

import pandas as pd

from synovia.stats import CONFIDENCE, Estimate


@dataclass
class Scores:
    """Each score, with an interval where it is an ``Estimate``. ``cases`` has a row for each of a batch."""

    values: dict[str, float] | dict[str, Estimate]
    facts: dict[str, Any] = field(default_factory=dict)  # counts and settings
    cases: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # the files that a batch had to leave out

    def as_json(self) -> str:
        """One object. An undefined score or interval is null, since JSON has no NaN."""
        estimates = {name: score for name, score in self.values.items() if isinstance(score, Estimate)}
        result = self.facts | self.values | {name: score.value for name, score in estimates.items()}
        if estimates:
            result["intervals"] = {
                name: [score.low, score.high] if score.has_interval else None
                for name, score in estimates.items()
            }
        if self.cases is not None:
            result |= {"cases": self.cases.to_dict("records"), "problems": self.problems}
        return json.dumps(_without_nan(result | {"notes": self.notes}), indent=2, allow_nan=False)

    def as_text(self) -> str:
        lines = []
        if self.cases is not None:
            lines += [self.cases.to_string(index=False, float_format="{:.3f}".format, na_rep="-"), ""]
        lines += [f"{name:<16}{fact:>10}" for name, fact in self.facts.items()]
        for name, score in self.values.items():
            value = score.value if isinstance(score, Estimate) else score
            line = f"{name:<16}{f'{value:.3f}' if isfinite(value) else '-':>10}"
            if isinstance(score, Estimate) and score.has_interval:
                line += f"   {CONFIDENCE:.0%} interval {score.low:.3f} to {score.high:.3f}"
            lines.append(line)
        return "\n".join(lines)


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_nan, value))
    return None if isinstance(value, float) and not isfinite(value) else value
