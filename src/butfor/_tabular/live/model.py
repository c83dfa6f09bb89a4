"""What a front end asks of an explainer besides `explain`: where a changed row stands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from butfor._core.results import Result
from butfor._tabular.arrays import Bools, Floats, Ints, differs
from butfor._tabular.constraints.compiled import CompiledRules
from butfor._tabular.constraints.rules import Constraints
from butfor._tabular.constraints.sources import rules_for
from butfor._tabular.data.inputs import Row
from butfor._tabular.explainer import TabularExplainer
from butfor._tabular.goal import Predictions, cutoff_of
from butfor._tabular.notes import RowNotes
from butfor._tabular.problem import Problem
from butfor._tabular.solve import make_problem


@dataclass(frozen=True)
class Curve:
    """What the model says of a row with one feature at each of several values."""

    scores: list[float]
    accepted: list[bool]


class LiveModel:
    """Every score comes from the user's own model, never from a copy of it."""

    def __init__(self, explainer: TabularExplainer) -> None:
        self.explainer, self.reference = explainer, explainer._reference
        self.schema, self.naming = self.reference.schema, explainer._naming
        self.id_column = explainer._settings.get("id")

    def read(self, row: Any) -> Row:
        """A row of any kind, with its levels in the data's spelling."""
        return self.explainer._row(row)

    def own_rules(self, row: Row) -> Constraints:
        """The explainer's rules for this row, which no request can lift."""
        return rules_for(self.explainer._constraints, row) or Constraints()

    def compiled(self, row: Row, limits: Constraints | None = None) -> CompiledRules:
        return self.explainer._compiled([self.explainer._constraints, limits], row)

    def check(self, options: Mapping[str, Any]) -> None:
        """Refuse options that `explain` would, without a search."""
        self.explainer._job(**(TabularExplainer.explain.__kwdefaults__ or {}) | dict(options))

    def changed(self, row: Row, changes: Mapping[Any, Any]) -> Row:
        """The row with new values, by feature, and with the derived columns that follow them.

        A derived column that is given a value keeps it.
        """
        if not changes:
            return row
        moved, schema = dict(row), self.schema
        for name, value in changes.items():
            schema.assign(schema.position(name), moved, value)
        moved = self.read(moved)
        rules = self.compiled(row)
        if not rules.derived:
            return moved
        points = schema.encode([moved, row])
        point, origin, first = points[:1], points[1:], np.zeros(1, np.intp)

        def frame_of(table: Floats) -> Any:
            return schema.frame(table, [row if table is origin else moved], first)

        for column in rules.derived:
            at, feature = column.position, column.feature
            if feature.name in changes:
                continue
            value = column.values(point, origin, frame_of)
            if differs(value, origin[:, at])[0]:
                # What a formula cannot give, such as a share of nothing, is missing.
                is_known = bool(np.isfinite(value[0]))
                point[0, at] = value[0] if is_known else np.nan
                moved[feature.name] = schema.value(at, float(value[0])) if is_known else None
        return moved

    def standings(self, rows: Sequence[Row]) -> list[Result]:
        """Each row's score, as a result without a search."""
        problem, owner = self._problem(rows), np.arange(len(rows))
        predictions = self._ask(problem, problem.origins, owner, len(rows))
        wanted = self.reference.goal.wanted(predictions)
        return self._results(rows, predictions, wanted)

    def standing(
        self, row: Row, start: Row, sweeps: Mapping[int, Floats]
    ) -> tuple[Result, dict[int, Curve]]:
        """The row's score, and a curve for each feature's values in `sweeps`, in one call.

        Where the target is the opposite class, it is the opposite of what `start` gets.
        """
        goal, problem = self.reference.goal, self._problem([row, *[start] * self.aims_at_opposite])
        blocks = [problem.origins]
        for position, values in sweeps.items():
            blocks.append(np.repeat(problem.origins[:1], len(values), axis=0))
            blocks[-1][:, position] = values
        points = np.vstack(blocks)
        owner = np.zeros(len(points), np.intp)
        owner[: len(blocks[0])] = np.arange(len(blocks[0]))
        predictions = self._ask(problem, points, owner, len(blocks[0]))
        wanted = np.full(len(points), goal.wanted(predictions)[len(blocks[0]) - 1])
        ends = np.cumsum([len(block) for block in blocks])[:-1]
        scores = np.split(goal.score(predictions.outputs, wanted), ends)[1:]
        accepted = np.split(goal.accepts(predictions, wanted), ends)[1:]
        curves = [Curve(s.tolist(), a.tolist()) for s, a in zip(scores, accepted, strict=True)]
        unchanged: Bools = np.zeros((0, points.shape[1]), bool)
        notes = tuple(RowNotes(problem.take(owner[:1]))(0, unchanged))
        (result,) = self._results([row], predictions, wanted)
        return replace(result, notes=notes), dict(zip(sweeps, curves, strict=True))

    @property
    def aims_at_opposite(self) -> bool:
        return getattr(self.reference.goal, "position", 0) is None

    def _problem(self, rows: Sequence[Row]) -> Problem:
        return make_problem(self.reference, rows, [self.compiled(row) for row in rows])

    def _ask(self, problem: Problem, points: Floats, owner: Ints, rows: int) -> Predictions:
        """`predict` settles a tie among the first `rows` points, as it does in `verify.py`.

        Further on a tie goes to the first class, as in the usual libraries. A forest ties somewhere
        on most curves, and asking would double the wait for a score.
        """
        predictions = problem.call_model(points, owner)
        if predictions.predicted is not None or not self.reference.model.has_predict:
            return predictions
        outputs, own = predictions.outputs, predictions.outputs[:rows]
        predicted = outputs.argmax(axis=1)
        if len(tied := np.flatnonzero((own == own.max(axis=1, keepdims=True)).sum(axis=1) > 1)):
            frame = problem.frame(points[tied], owner[tied])
            predicted[tied] = self.reference.model.predicted(frame)
        return Predictions(outputs, predicted)

    def _results(self, rows: Sequence[Row], predictions: Predictions, wanted: Ints) -> list[Result]:
        goal = self.reference.goal
        scores, accepted = (
            goal.score(predictions.outputs, wanted),
            goal.accepts(predictions, wanted),
        )
        outcomes = goal.outcomes(predictions, wanted)
        results = (
            Result(
                "tabular",
                "nothing_to_explain" if accepted[at] else "none_found",
                row,
                target=goal.target(int(wanted[at])),
                outcome=outcomes[at],
                score=scores[at],
                cutoff=cutoff_of(goal, self.reference.model),
                settings=self.explainer._settings,
            )
            for at, row in enumerate(rows)
        )
        return [self.naming.named(result, None) for result in results]

    def typical(self) -> Row:
        """A row of each number's median and each category's commonest level."""
        schema, row = self.schema, self.reference.row(0)
        row |= {name: None for name in (*schema.unread, self.id_column) if name in row}
        for at, feature in enumerate(schema.features):
            known = schema.quantities(self.reference.points[:, at], at)
            known = known[known >= 0] if feature.kind == "category" else known[~np.isnan(known)]
            if feature.kind == "number" and len(known):
                median = float(np.quantile(known, 0.5, method="nearest"))
                schema.assign(at, row, schema.value(at, median))
            elif feature.kind == "category" and len(known):
                commonest = float(np.bincount(known.astype(np.intp)).argmax())
                schema.assign(at, row, schema.value(at, commonest))
        frame_of = partial(schema.frame, rows=[row], owner=np.zeros(1, np.intp))
        for column in self.compiled(row).derived:
            point = schema.encode([row])
            if np.isfinite(value := float(column.computed(point, point, frame_of)[0])):
                row[column.feature.name] = schema.value(column.position, value)
        return row
