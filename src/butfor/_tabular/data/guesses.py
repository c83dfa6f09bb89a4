"""What was guessed about the columns, in the words that results carry."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal[
    "identifier",
    "date",
    "text",
    "unusable",
    "unread",
    "measure",
    "code",
    "special",
    "dummies",
    "loose",
    "spelling",
]

_WORDS: dict[Kind, tuple[str, str]] = {
    "identifier": (
        "Frozen as identifiers",
        "To free one, give a number a range, or list text in categorical.",
    ),
    "date": ("Frozen as dates", "To let one change, give the model a number, such as days since."),
    "text": (
        "Frozen, since their numbers are stored as text",
        "To let one change, convert it to numbers, for the model too.",
    ),
    "unusable": ("Frozen, since they hold no single values to change to", ""),
    "unread": ("Never changed, since the model does not read them", ""),
    "measure": ("Taken as quantities, not identifiers", "If that is wrong, make them fixed."),
    "code": ("Taken as categories, by their names", "If one is a quantity, give it a range."),
    "special": (
        "Taken as special codes, and never advised",
        "To overrule this, list a column's codes, or none, under special.",
    ),
    "dummies": (
        "Taken as the dummies of one category",
        "To overrule this, list a category's columns, or none, under one_hot.",
    ),
    "loose": (
        "Like the dummies of one category, but not all 0 or 1, so that advice may set two at once",
        "To prevent this, make them 0 or 1, for the model too, or add a check.",
    ),
    "spelling": (
        "Taken as one level",
        "If they differ, list both spellings under allowed or ordered.",
    ),
}

_GROUPS = ("dummies", "loose")

_MOST_NAMED = 30
"""Nobody reads a longer list in a note."""


@dataclass(frozen=True)
class Guess:
    kind: Kind
    column: Any
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.column} ({self.detail})" if self.detail else str(self.column)


def notes_on(guesses: Sequence[Guess], fixed: Collection[Any]) -> list[str]:
    """For each kind of guess, its columns and the way to overrule it.

    How a column is read does not matter if the user has `fixed` it, unless it is one of several.
    """
    told = [guess for guess in guesses if guess.kind in _GROUPS or guess.column not in fixed]
    return [
        f"{lead}: {some(alike)}. {way_out}".strip()
        for kind, (lead, way_out) in _WORDS.items()
        if (alike := [guess for guess in told if guess.kind == kind])
    ]


def summary(guesses: Sequence[Guess]) -> str:
    """The guesses that can stand between a row and an answer, for the reason of finding none."""
    parts = [
        f"{lead}: {some(alike)}."
        for kind, (lead, _) in _WORDS.items()
        if kind not in ("measure", "loose")
        and (alike := [guess for guess in guesses if guess.kind == kind])
    ]
    return " ".join(parts)


def some(things: Iterable[Any], most: int = _MOST_NAMED) -> str:
    names = list(map(str, things))
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" * (len(names) > most))
