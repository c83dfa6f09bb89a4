"""The ways out, shared by one result and by many. They import the report code on use."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from butfor._core import results_file
from butfor._core.paths import StrPath
from butfor._core.summaries import Summary

if TYPE_CHECKING:
    import pandas as pd


class Exports:
    def _results(self) -> Iterable[Any]:
        raise NotImplementedError

    def save(self, path: StrPath) -> None:
        """Write a results file that `butfor.load` reads. An existing file is replaced."""
        results_file.save(self._results(), path)

    def to_frame(self) -> "pd.DataFrame":
        """One row for each change of each counterfactual, and one for each input without any."""
        from butfor._report.frame import to_frame

        return to_frame(self._results())

    def to_csv(self, path: StrPath) -> None:
        """Write `to_frame()` as CSV in which no text can run as a spreadsheet formula."""
        from butfor._report.frame import write_csv

        write_csv(self._results(), path)

    def to_html(self, *, by: str | None = None) -> str:
        """A self-contained page. `by` names a column whose groups the summary compares."""
        from butfor._report.html import page

        return page(self._results(), by=by)

    def summary(self, *, by: str | None = None) -> Summary:
        """What the explanations have in common. `by` names a column whose groups are compared."""
        from butfor._report.summary import summarize

        return summarize(self._results(), by=by)

    def _repr_html_(self) -> str:
        from butfor._report.html import notebook_cell

        return notebook_cell(self._results())

    def __str__(self) -> str:
        from butfor._report.text import describe

        return "\n\n".join(describe(result).plain for result in self._results())
