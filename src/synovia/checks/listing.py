"""Keep a long list of problems or warnings readable."""

import re
from collections.abc import Iterable, Sequence

from synovia.errors import InputError

SHOWN_OF_A_KIND = 5


def raise_folded(problems: Iterable[str]) -> None:
    """Report every problem under one count, with only the first few of each kind in full."""
    problems = list(dict.fromkeys(problems))
    if problems:
        raise _listed(len(problems), fold(problems))


def raise_together(errors: Sequence[InputError]) -> None:
    """Report errors, each of which may be a list already, as one list under one count."""
    total, lines = 0, []
    for text in dict.fromkeys(map(str, errors)):
        heading, *items = text.split("\n- ")
        counted = re.fullmatch(r"(\d+) problems:", heading)
        total += int(counted[1]) if counted else 1
        lines += items if counted else [text]
    if errors:
        raise _listed(total, lines)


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


def _listed(count: int, lines: list[str]) -> InputError:
    return InputError("\n- ".join([f"{count} problems:", *lines]) if count > 1 else lines[0])
