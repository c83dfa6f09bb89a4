"""The notes that a whole batch shares, which are shown once and not under every result."""

from collections.abc import Collection
from dataclasses import replace
from typing import TypeVar

from butfor._core.results import Result
from butfor._core.summaries import Summary

_Noted = TypeVar("_Noted", Result, Summary)


class SharedNotes:
    def __init__(self) -> None:
        self._notes: tuple[str, ...] = ()
        self._results = 0

    def add(self, result: Result) -> None:
        """A failed result has no say, since it never got as far as the notes."""
        if result.status != "failed":
            kept = tuple(note for note in self._notes if note in result.notes)
            self._notes = kept if self._results else result.notes
            self._results += 1

    def done(self) -> tuple[str, ...]:
        return self._notes if self._results > 1 else ()


def without(noted: _Noted, told: Collection[str]) -> _Noted:
    """A result or a summary, less the notes that the reader is told elsewhere."""
    return replace(noted, notes=tuple(note for note in noted.notes if note not in told))
