"""The faults that the command line reports as a message, without a traceback of its own."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Faults in the user's files or settings. Each line names the file, the cause and the fix.

    ``count`` is the number of faults, where a line stands for several.
    """

    def __init__(self, *lines: str, count: int = 0) -> None:
        self.lines, self.count = lines, count or len(lines)
        heading = [f"{self.count} problems:"] if self.count > 1 else []
        super().__init__("\n- ".join([*heading, *lines]))


class JobError(RuntimeError):
    """A notebook or the book's build failed. The message holds the real error and where to look."""


def raise_problems(problems: list[str]) -> None:
    """Report every problem at once, so that one round of corrections is enough."""
    if problems:
        raise InputError(*dict.fromkeys(problems))


def suggest(word: str, choices: Iterable[str]) -> str:
    """Offer the choice nearest to a mistyped word, or list them all."""
    spelt = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(word.lower(), list(spelt), n=1)
    return f"Did you mean '{spelt[nearest[0]]}'?" if nearest else f"Choose from: {', '.join(spelt.values())}."
