"""Each reader's blinded case lists."""

import secrets
from collections.abc import Mapping
from unicodedata import normalize

import numpy as np

from synovia.errors import InputError, raise_problems
from synovia.grading.metrics import PROBABILITIES
from synovia.grading.readers.key import Entry, Role, Session, Suggestion
from synovia.runs import Run

SESSIONS: dict[Role, list[Session]] = {"junior": ["unassisted", "assisted"], "senior": ["unassisted"]}
# Consonants alone, which no spreadsheet takes for a number or a date.
TOKEN_LETTERS, TOKEN_LENGTH = "bcdfghjkmnpqrstvwxz", 12
LONGEST_NAME = 80

Roles = list[tuple[str, Role]]  # each reader's name and role


def suggestions(run: Run, model: str) -> dict[str, Suggestion]:
    """By internal test case, the model's grade and the probability that it gives that grade."""
    rows = run.test("grading").loc[lambda rows: (rows["model"] == model) & (rows["split"] == "test")]
    if rows.empty:
        raise InputError(
            f"The readers of {run.path} were helped by {model}, which its study no longer names. "
            "Put that model back in the study, and run it again."
        )
    confidence = rows[PROBABILITIES].max(axis=1).round(2)
    return {
        case: Suggestion(model=model, grade=grade, confidence=sure)
        for case, grade, sure in zip(rows["case"], rows["predicted"], confidence, strict=True)
    }


def choose_cases(run: Run, count: int | None) -> list[str]:
    """A seeded sample of the internal test views, so that a reader who joins later gets the same ones."""
    cases = run.cases("grading").query("split == 'test'")["case"].tolist()
    if count is not None and not 1 <= count <= len(cases):
        raise InputError(f"--cases is {count}, but must be from 1 to {len(cases)}, the number of test views.")
    return np.random.default_rng(run.study.seed).permutation(cases)[:count].tolist()


def case_lists(key: list[Entry], roles: Roles, shown: Mapping[str, Suggestion]) -> list[list[Entry]]:
    """A list of the cases in ``shown`` for each reader and session. Entries that are new join ``key``.

    Tokens are random and each list is in their order, so neither says anything about a case.
    """
    _check_names(key, roles)
    issued = {(entry.name, entry.session, entry.case, entry.suggestion): entry for entry in key}
    lists = []
    for name, role in roles:
        codes = {entry.name: entry.reader for entry in key if entry.role == role}
        reader = codes.get(name, f"{role.capitalize()} {len(codes) + 1}")
        for session in SESSIONS[role]:
            entries = []
            for case in shown:
                suggestion = shown[case] if session == "assisted" else None
                entry = issued.get((name, session, case, suggestion))
                if not entry:
                    entry = Entry(
                        token="".join(secrets.choice(TOKEN_LETTERS) for _ in range(TOKEN_LENGTH)),
                        name=name,
                        reader=reader,
                        role=role,
                        session=session,
                        case=case,
                        suggestion=suggestion,
                    )
                    key.append(entry)
                entries.append(entry)
            lists.append(sorted(entries, key=lambda entry: entry.token))
    return lists


def plain_name(name: str) -> str:
    """A name without what typing or a spreadsheet may change: case, punctuation and leading zeros."""
    return "".join(filter(str.isalnum, normalize("NFKC", name).casefold())).lstrip("0")


def _check_names(key: list[Entry], roles: Roles) -> None:
    """One person under two names or roles would count as two readers."""
    if not roles:
        raise InputError("No reader is named. Give each one as --junior NAME or --senior NAME.")
    earlier = {plain_name(entry.name): (entry.name, entry.role) for entry in key}
    problems, seen = [], set()
    for name, role in roles:
        plain = plain_name(name)
        known_name, known_role = earlier.get(plain, (name, role))
        if not any(map(str.isalnum, name)) or not name.isprintable() or len(name) > LONGEST_NAME:
            problems.append(
                f"--{role} {name!r} is no name. Give one line of up to {LONGEST_NAME} characters, "
                "with a letter or a digit in it."
            )
        elif plain in seen:
            problems.append(
                f"--{role} {name!r} repeats another reader's name. Give each a name of their own."
            )
        elif (known_name, known_role) != (name, role):
            problems.append(
                f"--{role} {name!r} already has pages as --{known_role} {known_name!r}. "
                "Write that for the same person, or a clearly different name for another."
            )
        seen.add(plain)
    raise_problems(problems)
