"""The words for a difference between two scores, which hold whichever way it falls."""

from collections.abc import Mapping

import numpy as np

from synovia.report.style import listed, number, span
from synovia.stats import Estimate


def direction(gap: Estimate) -> int:
    """1 or −1 if the interval of a difference lies wholly above or below 0; otherwise 0."""
    return int(gap.low > 0) - int(gap.high < 0)


def gap_text(gap: Estimate) -> str:
    if np.isnan(gap.value):
        return "undefined"
    return number(gap.value) + (f", interval {span(gap)}" if gap.has_interval else ", with no interval")


def verdicts(gaps: Mapping[str, Estimate], relations: Mapping[int, str]) -> str:
    """Such as ``is ahead of A (…) and B (…), and is behind C (…)``, with a relation for each direction."""
    named = {
        relation: [
            f"{name} (difference {gap_text(gap)})" for name, gap in gaps.items() if direction(gap) == sign
        ]
        for sign, relation in relations.items()
    }
    return ", and ".join(f"{relation} {listed(names)}" for relation, names in named.items() if names)


def allowance(comparisons: int) -> str:
    """What a caption says about the intervals of its differences."""
    if comparisons < 2:
        return "Intervals are 95%."
    return f"Intervals are 95%, widened to allow for {comparisons} comparisons (Bonferroni)."
