"""The faults that the command line reports as a message, without a traceback of its own."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A fault in the user's files or settings. The message names the file, the cause and the fix."""


class JobError(RuntimeError):
    """A notebook or the book's build failed. The message holds the real error and where to look."""


def raise_problems(problems: list[str]) -> None:
    """Report every problem at once, so that one round of corrections is enough."""
    if problems:
        raise InputError(list_problems(problems))


def list_problems(problems: list[str]) -> str:
    problems = list(dict.fromkeys(problems))
    if len(problems) == 1:
        return problems[0]
    return "\n".join([f"{len(problems)} problems:", *(f"- {text}" for text in problems)])


def suggest(word: str, choices: Iterable[str]) -> str:
    """Offer the choice nearest to a mistyped word, or list them all."""
    choices = list(choices)
    nearest = get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(choices)}."
