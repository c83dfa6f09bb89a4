"""A run as the page shows it. An audit is a subclass that has more to say."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from butfor._core.results import Result
from butfor._core.summaries import By
from butfor._report.viewer import cases, entries, overview


@dataclass(frozen=True)
class Run:
    name: str
    results: Iterable[Result]
    """They are read more than once. A server needs a sequence."""
    by: By = None
    saved: str | None = None
    """The day on which its file was written, for results that hold no date of their own."""

    def survey(self, results: Iterable[Result]) -> overview.Survey:
        """The overview of all its results, or of the first."""
        found = overview.survey(results, by=self.by)
        self._date(found.overview["about"])
        return found

    def entry(self, result: Result, number: int) -> entries.Entry:
        return entries.entry(result, number)

    def brief(self, result: Result, number: int) -> dict[str, Any]:
        return cases.brief(result, number)

    def case(self, result: Result, number: int, told: Collection[str]) -> dict[str, Any]:
        """`told` holds the notes that the overview has."""
        found = self.brief(result, number) | cases.details(result, told)
        self._date(found["about"])
        return found

    def document(self) -> str | None:
        """A page of its own to download, where its overview names one."""
        return None

    def _date(self, facts: list[tuple[str, str]]) -> None:
        if self.saved and "Date" not in dict(facts):
            facts.append(("Saved", self.saved))
