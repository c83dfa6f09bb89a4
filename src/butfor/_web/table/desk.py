"""Every request about a table's live model, whether it came over HTTP or from a widget."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from butfor._core.errors import ButforError, InputError, ModelError
from butfor._core.paths import StrPath
from butfor._core.plain import encode, is_missing, ordinary
from butfor._core.results import Result
from butfor._core.results_file import to_line, with_fields
from butfor._report import wording
from butfor._report.letter_files import Letters
from butfor._report.terms import identifier
from butfor._report.viewer import cases, page
from butfor._report.wording import capitalized, printable
from butfor._tabular import Constraints, TabularExplainer
from butfor._tabular.data.inputs import Row
from butfor._tabular.live.model import LiveModel
from butfor._tabular.live.relaxing import Limit, relaxations
from butfor._tabular.live.rules_file import as_toml, merged
from butfor._tabular.naming import Indexed
from butfor._tabular.search import PREFERENCES
from butfor._web.guards import RefusalError
from butfor._web.shared_warnings import shared_warnings
from butfor._web.table import form
from butfor._web.table.letter import letter_text, letter_words
from butfor._web.table.messages import (
    ExplainRequest,
    PeopleRequest,
    PersonRequest,
    RulesRequest,
    ScoreRequest,
)
from butfor._web.table.people import People
from butfor._web.table.reading import Reader, for_javascript

_OPTIONS = {"prefer", "count", "method", "effort", "survival", "regions", "reasons", "seed"}
_LETTERS = dict(zip("abcde", list(PREFERENCES)[1:], strict=True))


class Desk:
    """It keeps nothing of a request, so any number of threads can share it."""

    def __init__(
        self,
        explainer: TabularExplainer,
        rows: Any = None,
        options: Mapping[str, Any] | None = None,
        *,
        notes: Sequence[str] = (),
        template: StrPath | None = None,
    ) -> None:
        """`options` are the defaults of `explain`, and every result carries the `notes`."""
        self.live, self._options, self._notes = LiveModel(explainer), dict(options or {}), notes
        self.live.check(self._options)
        self.reader, self.letters = Reader(self.live), Letters(template)
        self._people, typical = People(self.live, rows), self.live.typical()
        self._typical = {name: typical[name] for name in self._people.columns if name in typical}
        self._typical |= typical

    def warm_up(self) -> None:
        """Read the model and compile the searches, which the first request would wait for."""
        rows = [self.live.reference.row(at) for at in range(min(50, self.live.reference.size))]
        with suppress(ButforError):
            rejected = [r for r in self.live.standings(rows) if r.status == "none_found"]
            for row in [result.original for result in rejected[:1]]:
                self.live.explainer.explain(row, **self._options)

    def contents(self) -> dict[str, Any]:
        prefer = self._options.get("prefer", "balanced")
        is_exact = self._options.get("method") == "exact"
        names = [name for name, each in PREFERENCES.items() if each.is_minimal or not is_exact]
        facts = {
            "Model": self.live.naming.sources["model"],
            "Data": self.live.naming.sources["data"],
        }
        return {
            "people": len(self._people),
            "about": list(facts.items()),
            "prefer": _LETTERS.get(prefer, prefer),
            "preferences": [(name, *form.PREFERENCES[name]) for name in names],
            "opposite": self.live.aims_at_opposite,
        }

    @shared_warnings()
    def people(self, request: PeopleRequest) -> dict[str, Any]:
        positions = self._people.matching(request.q)
        found, end = self._people.page(positions, request.start, rejected=request.rejected)
        listed = [
            {
                "number": number,
                "title": self._title(number, name),
                "names": self._names(row),
                "standing": standing and self._standing(standing),
            }
            for number, row, name, standing in found
        ]
        more = end if end < len(positions) else None
        return dict(_spelled({"people": listed, "matches": len(positions), "next": more}))

    @shared_warnings()
    def person(self, request: PersonRequest) -> dict[str, Any]:
        if (number := request.number) > len(self._people):
            raise RefusalError(404, "number", f"There is no person {number:,}.")
        row, name = self._people.at([number - 1])[0] if number else (self._typical, None)
        (standing,) = self._people.standings([row])
        return {
            "score": standing and self._standing(standing)["score"],
            "title": printable(self._title(number, name)) if number else "New person",
            "names": printable(self._names(row)) if number else "",
            "id": None if name is None else identifier(name),
            "row": _cells(row),
            "values": self._values(row),
            "columns": ordinary(form.columns(self.live, row)),
        }

    @shared_warnings()
    def score(self, request: ScoreRequest) -> dict[str, Any]:
        (start, row), sweeps = self.reader.rows(request), self.reader.sweeps(request.curves)
        with self.reader.asking(request, row):
            try:
                result, curves = self.live.standing(row, start, sweeps)
            except ModelError:
                result, curves = self.live.standing(row, start, {})
                lack = "The model fails on some of the curves' values, so there are no curves."
                result = replace(result, notes=(*result.notes, lack))
        features = self.live.schema.features
        return {
            "row": _cells(row),
            "score": result.score,
            "cutoff": result.cutoff,
            "accepted": result.status == "nothing_to_explain",
            "outcome": ordinary(result.outcome),
            "notes": list(map(printable, result.notes)),
            "curves": {str(features[at].name): vars(curve) for at, curve in curves.items()},
            "values": self._values(row),
            "words": _spelled(self._standing(result)),
        }

    def explain(self, request: ExplainRequest) -> bytes:
        """One line of a results file."""
        return self.line(*self.result(request), words=request.words)

    def line(self, result: Result, start: Row, *, words: bool) -> bytes:
        if not words:
            return to_line(result)
        worded = form.relabelled(self.live, result)
        shown = {
            "case": _spelled(cases.brief(worded, 1) | cases.details(worded, ())),
            "letter": letter_words(self.live, self.letters, result, start),
        }
        return with_fields(to_line(result), words=shown)

    def letter(self, request: ExplainRequest) -> str:
        result, start = self.result(request)
        return letter_text(self.live, self.letters, result, start)

    @shared_warnings()
    def result(self, request: ExplainRequest) -> tuple[Result, Row]:
        """The result for the changed row, and the row as it came."""
        start, row = self.reader.rows(request)
        given = request.model_dump(include=_OPTIONS, exclude_none=True)
        options = self._options | given
        if given.get("method", "auto") != "auto":  # Such a method takes no survival.
            options["survival"] = given.get("survival")
        options["constraints"] = self._limits(request, row)
        if "method" in given or options.get("method", "auto") != "auto":
            try:
                self.live.check(options)
            except InputError as error:
                field = "survival" if "survival" in str(error) else "prefer"
                raise RefusalError(422, field, str(error)) from error
        item = Indexed(row, request.id, (self.live.id_column,))
        with self.reader.asking(request, row):
            result = self.live.explainer.explain(item, **options)
        name = request.id if result.id is None else result.id
        return replace(result, id=name, notes=(*result.notes, *self._notes)), start

    @shared_warnings()
    def relax(self, request: RulesRequest) -> dict[str, Any]:
        _, row = self.reader.rows(request)
        limits = self._limits(request, row) or Constraints()
        with self.reader.asking(request, row):
            if self.live.standings([row])[0].status == "nothing_to_explain":
                return {"limits": []}
            tried, untried = relaxations(self.live, row, limits, self._options)
        found = [self._relaxed(*pair) for pair in (*tried, *((each, None) for each in untried))]
        return {"limits": sorted(found, key=lambda each: each["verdict"] != "enough")}

    def rules(self, request: RulesRequest) -> str:
        _, row = self.reader.rows(request)
        limits = self._limits(request, row) or Constraints()
        return as_toml(merged(self.live.own_rules(row), limits))

    def _limits(self, request: RulesRequest, row: Row) -> Constraints | None:
        return self.reader.limits(request.constraints, row)

    def _relaxed(self, limit: Limit, result: Result | None) -> dict[str, Any]:
        answer = result.counterfactuals[0] if result and result.counterfactuals else None
        terms = form.terms_of(self.live)
        verdict = "not_tried" if result is None else "not_found"
        if result and result.proof and result.proof.kind == "impossible":
            verdict = "impossible"
        return {
            "rule": limit.rule,
            "column": None if limit.column is None else str(limit.column),
            "standing": limit.is_standing,
            "text": printable(form.limit_text(limit, terms)),
            "verdict": "enough" if answer else verdict,
            # Its effort was counted with a cost that only served the search.
            "answer": answer and encode(replace(answer, effort=None)),
            "words": result and answer and _spelled(wording.instruction(result, answer, terms)),
        }

    def _standing(self, result: Result) -> dict[str, Any]:
        scale, score = form.scale(self.live, result), result.score or 0.0
        cutoff, is_accepted = wording.cutoff(result), result.status == "nothing_to_explain"
        aim = f"cut-off\N{NO-BREAK SPACE}{cutoff * 100:g}%" if cutoff else ""
        verdict = "Accepted" if is_accepted else "Not accepted"
        if wording.is_regression(result):
            aim = f"target {wording.between(*result.target)}"
            verdict = "On target" if is_accepted else "Off target"
        elif self.live.aims_at_opposite:  # Either class may be the welcome one.
            verdict = f"The model says {form.terms_of(self.live).outcome(result.outcome)}"
        return {
            "accepted": is_accepted,
            "verdict": verdict,
            "measure": capitalized(wording.measure(result)),
            "aim": aim,
            "scale": scale.shown(),
            "ends": (scale.low, scale.high),
            "score": {"at": scale.at(score), "text": wording.score(result, score)},
        }

    def _title(self, number: int, name: Any) -> str:
        if name is None:
            return f"Row {number:,}"
        column = self.live.id_column
        label = "Row" if column is None else capitalized(form.terms_of(self.live).label(column))
        return f"{label} {identifier(name)}"

    def _names(self, row: Row) -> str:
        cells = (row.get(name) for name in self._people.naming_columns[:3])
        return ", ".join(wording.shortened(str(c), 60) for c in cells if not is_missing(c))

    def _values(self, row: Row) -> dict[str, Any]:
        """By feature, so that a group of one-hot columns has one value."""
        schema, values = self.live.schema, {}
        for at, feature in enumerate(schema.features):
            with suppress(KeyError, InputError):  # Scoring the row then says what is wrong.
                values[feature.name] = schema.current(at, row)
        return _cells(values)


def _cells(row: Row) -> dict[str, Any]:
    return {name: for_javascript(value) for name, value in ordinary(dict(row)).items()}


def _spelled(words: Any) -> Any:
    """With the control codes in users' text spelled out. Values that come back are left alone."""
    return json.loads(page.as_json(words))
