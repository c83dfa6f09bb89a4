"""The routes of `butfor view`. A run and a case go by their numbers, never by a path."""

import gzip
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Annotated, Any, TypeVar, cast

from fastapi import APIRouter, Query
from fastapi.responses import Response

from butfor._core.results import Result
from butfor._report.viewer.entries import PART
from butfor._report.viewer.overview import Survey
from butfor._report.viewer.page import as_json
from butfor._report.viewer.runs import Run
from butfor._runs.skimming import ResultsFile
from butfor._web.app import Part, for_page
from butfor._web.guards import RefusalError

_Item = TypeVar("_Item")

_FIRST = 200
"""The summary covers this many results until all are read."""
_MOST_BRIEFS = 200


class OpenRun:
    """Any case is at hand at once, while a thread reads them all for the summary and the search."""

    def __init__(self, run: Run) -> None:
        self.run, self.results = run, cast(Sequence[Result], run.results)
        self.parts: list[bytes] = []
        """Compressed, since they hold the whole text of every prompt."""
        self.survey = run.survey(islice(run.results, _FIRST))
        self._error: Exception | None = None
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        try:
            self.survey = self._surveyed()
        except Exception as error:  # Or the page would wait for ever.
            self._error = error

    def _surveyed(self) -> Survey:
        if isinstance(self.results, ResultsFile):
            # A faulty line trips the skim somewhere, and the full reading then names it.
            with suppress(Exception):
                return self.run.survey(self._listing(self.results.skim()))
        return self.run.survey(self._listing(self.results))

    def _listing(self, results: Iterable[Result]) -> Iterator[Result]:
        entries = []
        for number, result in enumerate(results, 1):
            entries.append(self.run.entry(result, number))
            if len(entries) == PART or number == len(self.results):
                packed = gzip.compress(as_json(entries).encode(), 1)
                self.parts += [packed] * (number > len(self.parts) * PART)
                entries = []
            yield result

    def state(self) -> dict[str, Any]:
        if self._error:
            raise self._error
        found = self.survey
        sizes = {"total": len(self.results), "covered": found.total, "parts": len(self.parts)}
        return {**sizes, "overview": found.overview}


def viewing(runs: Sequence[Run]) -> Part:
    routes, opened = APIRouter(include_in_schema=False), list(map(OpenRun, runs))

    @routes.get("/runs/{run}")
    def state(run: int) -> Response:
        return for_page(_numbered(opened, run, "run").state())

    @routes.get("/runs/{run}/entries/{part}")
    def entries(run: int, part: int) -> Response:
        packed = _numbered(_numbered(opened, run, "run").parts, part, "part")
        return Response(packed, headers={"Content-Encoding": "gzip"}, media_type="application/json")

    @routes.get("/runs/{run}/briefs")
    def briefs(
        run: int, number: Annotated[tuple[int, ...], Query(max_length=_MOST_BRIEFS)] = ()
    ) -> Response:
        own = _numbered(opened, run, "run")
        return for_page([own.run.brief(_numbered(own.results, n, "case"), n) for n in number])

    @routes.get("/runs/{run}/cases/{case}")
    def one_case(run: int, case: int) -> Response:
        own = _numbered(opened, run, "run")
        result = _numbered(own.results, case, "case")
        return for_page(own.run.case(result, case, own.survey.overview["notes"]))

    @routes.get("/runs/{run}/document")
    def document(run: int) -> Response:
        return for_page(_numbered(opened, run, "run").run.document())

    return Part(routes, {"runs": [run.name for run in runs]})


def _numbered(items: Sequence[_Item], number: int, what: str) -> _Item:
    if not 1 <= number <= len(items):
        raise RefusalError(404, what, f"There is no {what} {number:,}.")
    return items[number - 1]
