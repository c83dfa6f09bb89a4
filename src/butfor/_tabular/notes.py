"""What a row's result says of its own values, of its advice, and of the columns held back."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from butfor._core.plain import is_missing
from butfor._core.protected import names_protected
from butfor._tabular.arrays import Bools
from butfor._tabular.constraints.bounds import stray_codes
from butfor._tabular.data.columns import OWN, Feature
from butfor._tabular.data.guesses import some, summary
from butfor._tabular.data.inputs import MatchedRow
from butfor._tabular.data.spelling import shown
from butfor._tabular.data.totals import says_total
from butfor._tabular.problem import Problem


def unfamiliar(problem: Problem) -> Bools:
    """For each row and feature, whether it holds a kind of value that the data never does."""
    strange = np.zeros(problem.origins.shape, bool)
    for position, feature in enumerate(problem.reference.schema.features):
        values = problem.origins[:, position]
        missing = np.isnan(values)
        if feature.kind == "category":
            codes = np.where(missing, OWN, values).astype(np.intp)
            strange[:, position] = ~missing & ~np.append(feature.seen, False)[codes]
        if not feature.has_missing:
            strange[:, position] |= missing
    return strange


class RowNotes:
    """The notes of a batch's rows, beyond those that all results of the explainer carry."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._schema = problem, problem.reference.schema
        self._unfamiliar = unfamiliar(problem)
        amounts = self._schema.quantities(problem.origins)
        self._stray = stray_codes(self._schema, amounts)
        is_unsigned = self._schema.is_number & [f.low >= 0 for f in self._schema.features]
        self._negative = is_unsigned & (amounts < 0) & ~self._stray
        self._misspelt = [at for at, feature in enumerate(self._schema.features) if feature.twins]
        self._protected = problem.reference.cached(
            "protected", lambda: np.array([names_protected(f.name) for f in self._schema.features])
        )
        self._has_protected = bool(self._protected.any())

    def __call__(self, row: int, changed: Bools) -> list[str]:
        """`changed` has a line for each of the row's answers, and a column for each feature."""
        return [*self._on_values(row), *self._on_derived(row), *self._on_advice(row, changed)]

    def _on_values(self, row: int) -> Iterator[str]:
        schema, values = self._schema, self._problem.rows[self._problem.source[row]]
        for name, given in values.given.items() if isinstance(values, MatchedRow) else ():
            yield f"Read {name} {given!r} as {shown(values[name])}, like the reference rows."
        for feature, code in self._respellings(row):
            rare, usual = feature.levels[code], feature.levels[feature.twins[code]]
            yield (
                f"{feature.name} is {rare!r}, which most reference rows spell {usual!r}. The model "
                "is given it as it stands, and may not take the two for one."
            )
        for position in self._unfamiliar[row].nonzero()[0].tolist():
            name, value = schema.features[position].name, schema.current(position, values)
            if schema.features[position].one_hot and value is None:
                what = "has none of its columns set"
            else:
                what = "is missing" if is_missing(value) else f"is {value!r}"
            yield f"{name} {what}, as in no reference row, so the model may misjudge this row."
        for position in self._stray[row].nonzero()[0].tolist():
            name = schema.features[position].name
            yield (
                f"{name} is {values[name]:.12g}, which lies outside the data and looks like a "
                "special code. If it is one, list it under special."
            )
        for position in self._negative[row].nonzero()[0].tolist():
            name = schema.features[position].name
            yield f"{name} is negative, as in no reference row, so the model may misjudge this row."
        for name, value in values.items():
            if says_total(value) and not schema.has_level(name, value):
                yield f"This looks like a row of totals, and not a case: its {name} is {value!r}."

    def _respellings(self, row: int) -> Iterator[tuple[Feature, int]]:
        """The row's levels that are a rarer spelling of another."""
        for position in self._misspelt:
            feature, code = self._schema.features[position], self._problem.origins[row, position]
            if code in feature.twins:
                yield feature, int(code)

    def _on_derived(self, row: int) -> Iterator[str]:
        problem = self._problem
        rules = problem.bounds.rule_sets[problem.bounds.rule_set[row]]
        frame_of = partial(problem.frame_as_given, owner=np.array([row]))
        for column in rules.derived:
            if note := column.disagreement(problem.origins[row], frame_of):
                yield note
            if column.position in rules.fixed:
                yield (
                    f"{column.feature.name} is both derived and fixed, so no advice may move it. "
                    "To let it follow its formula, take it out of fixed."
                )

    def _on_advice(self, row: int, changed: Bools) -> Iterator[str]:
        if not self._has_protected:
            return
        bounds = self._problem.bounds
        ruled = bounds.rule_sets[bounds.rule_set[row]].ruled
        positions = np.flatnonzero(changed.any(axis=0) & self._protected).tolist()
        if names := [self._schema.features[at].name for at in positions if at not in ruled]:
            yield (
                f"This advice changes {_and(names)}, which may be protected or beyond a person's "
                f"control. Make {'it' if len(names) == 1 else 'them'} fixed, or give "
                f"{'it' if len(names) == 1 else 'each'} a rule."
            )


def held_back(problem: Problem) -> str:
    """The end of the reason for finding no answer: what was frozen or guessed."""
    words = summary(problem.reference.schema.guesses)
    return f" {words}" if words else ""


def _and(names: Sequence[object]) -> str:
    return f"{some(names[:-1])} and {names[-1]}" if len(names) > 1 else str(names[0])
