"""Keep a long list of problems or warnings readable."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain

from synovia.errors import InputError

SHOWN_OF_A_KIND = 5


def raise_folded(problems: Iterable[str]) -> None:
    """Report every problem under one count, with only the first few of each kind in full."""
    problems = list(dict.fromkeys(problems))
    if problems:
        raise InputError(*fold(problems), count=len(problems))


def raise_together(errors: Sequence[InputError]) -> None:
    """Report errors, each of which may be a list already, as one list under one count."""
    if counts := {error.lines: error.count for error in errors}:
        raise InputError(*chain.from_iterable(counts), count=sum(counts.values()))


def fold(messages: Iterable[str]) -> list[str]:
    """Bring like messages together, and of all but the first few keep only the row numbers."""
    kinds: dict[tuple[str, str], list[str]] = {}
    for message in messages:
        # Of a kind are those that end in the same advice, about the same column.
        column = re.search(r", row \d+: (\w+) is ", message)
        advice = re.sub(r"'[^']*'|\d+", "", message)[-40:]
        kinds.setdefault((column[1] if column else "", advice), []).append(message)

    lines = []
    for alike in kinds.values():
        rest = alike[SHOWN_OF_A_KIND:]
        rows = [int(found[1]) for message in rest if (found := re.search(r"[ (]row (\d+)", message))]
        if len(rows) == len(rest) > 1:
            alike = [*alike[:SHOWN_OF_A_KIND], f"{len(rest):,} more like these, in {describe_rows(rows)}."]
        lines += alike
    return lines


def describe_rows(rows: Iterable[int]) -> str:
    """Write row numbers as people do: rows 2-5, 9."""
    numbers = set(rows)
    starts = sorted(row for row in numbers if row - 1 not in numbers)
    ends = sorted(row for row in numbers if row + 1 not in numbers)
    ranges = [
        f"{start}-{end}" if end > start else str(start) for start, end in zip(starts, ends, strict=True)
    ]
    return f"{'rows' if len(numbers) > 1 else 'row'} {', '.join(ranges)}"
