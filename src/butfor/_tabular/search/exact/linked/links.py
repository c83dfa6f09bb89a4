"""What a row's formulas and checks make of a whole box of its numbers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from butfor._core.expressions import Expression
from butfor._core.plain import Interval
from butfor._tabular.arrays import Bools, Floats
from butfor._tabular.constraints.derived import Derived
from butfor._tabular.problem import Problem
from butfor._tabular.search.exact.domains import derived_domain
from butfor._tabular.search.exact.linked.intervals import (
    MAYBE,
    Span,
    enclose,
    hull,
    is_followed,
    truth,
)

_SURELY_STILL, _PERHAPS_STILL = 5e-13, 2e-12
"""On both sides of the share by which a formula's value must move before its column does."""


@dataclass(frozen=True)
class Enclosure:
    derived: dict[int, Span]
    """For each derived column that the box moves, its values at the points that obey the rules."""
    may_obey: bool
    """False only if every point breaks a check, or a rule on a derived column."""
    must_obey: bool
    """True only if no point breaks one that reads a column of the box."""


class Links:
    """One row's derived columns and checks."""

    def __init__(self, problem: Problem, row: int) -> None:
        self._problem, self._row, self._origin = problem, row, problem.origins[row]
        self._schema = schema = problem.reference.schema
        self._rules = rules = problem.bounds.rule_sets[problem.bounds.rule_set[row]]
        self._checks = [Expression(c, old=True) if isinstance(c, str) else c for c in rules.checks]
        self._before: dict[int, float] = {}
        self.followed: Bools = np.zeros(len(schema.features), bool)
        """The features read by a formula or a check that intervals can follow."""
        self.unfollowed: Bools = self.followed.copy()
        """Those read by any other: a function, or an expression that is not plain arithmetic."""
        links = [(each.formula, schema.is_number[each.position]) for each in rules.derived]
        for link, is_number in [*links, *((check, True) for check in self._checks)]:
            read = self._read_by(link)
            is_plain = isinstance(link, Expression) and is_followed(link)
            is_plain = bool(is_plain and is_number and schema.is_number[read].all())
            (self.followed if is_plain else self.unfollowed)[read] = True

    def _read_by(self, link: object) -> list[int]:
        if isinstance(link, Expression):
            return list(map(self._schema.position, link.names))
        return list(range(len(self._schema.features)))

    def enclosure(self, point: Floats, box: Mapping[int, Span]) -> Enclosure:
        """`point` gives the columns that the box leaves out, the derived ones too."""
        spans, derived, verdicts = dict(box), {}, []
        for column in self._rules.derived:
            if column.inputs[list(spans)].any():
                is_number = self._schema.is_number[column.position]
                given = self._value(column.formula, point, spans) if is_number else None
                derived[column.position], obeys = self._allowed(column, given)
                # A formula that gives a special code gives the next one a missing value.
                spans[column.position] = derived[column.position]
                if column.feature.special:
                    spans[column.position] = None
                verdicts.append(obeys)
        for check in self._checks:
            if not spans.keys().isdisjoint(self._read_by(check)):
                verdicts.append(truth(self._value(check, point, spans)))
        return Enclosure(derived, all(v.high for v in verdicts), all(v.low for v in verdicts))

    def _value(self, link: object, point: Floats, spans: Mapping[int, Span]) -> Span:
        if not isinstance(link, Expression):
            return None
        now, old = {}, {}
        for name, at in zip(link.names, self._read_by(link), strict=True):
            now[name] = self._as_read(at, spans[at] if at in spans else hull([point[at]]))
            old[name] = self._as_read(at, hull([self._origin[at]])) if link.reads_old else None
        return enclose(link.tree, now, old)

    def _as_read(self, position: int, span: Span) -> Span:
        """An expression may get a number as it is, or in its column's own precision."""
        feature = self._schema.features[position]
        if span is None or feature.kind != "number" or not set(span).isdisjoint(feature.special):
            return None
        dtype = self._schema.dtypes[feature.name]
        dtype = getattr(dtype, "numpy_dtype", dtype)
        if getattr(dtype, "kind", "") == "f" and dtype.itemsize < 8:
            return hull([*span, *np.array(span).astype(dtype).tolist()])
        return span

    def _allowed(self, column: Derived, given: Span) -> tuple[Span, Interval]:
        """The column's values where its formula gives these, and whether they obey its rules."""
        if given is None:
            return None, MAYBE
        rules, position, before = self._rules, column.position, self._formula_at_origin(column)
        own = [float(self._origin[position])]
        if max(abs(end - before) for end in given) <= _SURELY_STILL * abs(before) < np.inf:
            return hull(own), Interval(1.0, 1.0)
        gap = max(given.low - before, before - given.high, 0.0)
        values = own if gap <= _PERHAPS_STILL * abs(before) < np.inf else []
        limits = derived_domain(self._problem.bounds, self._row, position)
        low, high = max(given.low, limits.low), min(given.high, limits.high)
        may_move = low <= high and position not in rules.fixed
        is_listed = position in rules.allowed_numbers or rules.step[position] > 0
        must_obey = may_move and not is_listed and (low, high) == tuple(given)
        values += [low, high] if may_move else []
        return hull(values) if values else None, Interval(float(must_obey), float(bool(values)))

    def _formula_at_origin(self, column: Derived) -> float:
        if column.position not in self._before:
            frame_of = partial(self._problem.frame_as_given, owner=np.array([self._row]))
            origin = self._origin[None]
            self._before[column.position] = float(column.computed(origin, origin, frame_of)[0])
        return self._before[column.position]
