"""Many rows as a population: what each one's least effort is, and the rows as one problem."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from butfor._batch import Job, run_many
from butfor._core.audits import Standing
from butfor._core.errors import InputError
from butfor._core.glossary import Glossary
from butfor._core.paths import StrPath
from butfor._core.results import FeatureChange, Result
from butfor._files.tables import Table
from butfor._report import wording
from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.constraints.compiled import CompiledRules
from butfor._tabular.data.inputs import Row, as_frame, count_rows, each_row
from butfor._tabular.effort import EffortKind
from butfor._tabular.naming import indexed
from butfor._tabular.notes import unfamiliar
from butfor._tabular.problem import Problem
from butfor._tabular.reference.sample import Reference
from butfor._tabular.solve import make_problem

LEAST_EFFORT: dict[str, Any] = {
    "prefer": "easiest",
    "effort": "percentile",
    "count": 1,
    "reasons": 0,
}
"""The options of `explain` under which a population is explained, unless the user gives others."""

ROWS_AT_ONCE = 1024
"""Of one problem. With rules of their own, a batch slows with the square of its rows."""


class Recourse(NamedTuple):
    """As much of a row's result as an audit needs, which keeps a large one small."""

    standing: Standing
    id: Any
    target: Any
    notes: tuple[str, ...]
    advice: str = ""
    effort: float | None = None
    changes: tuple[FeatureChange, ...] = ()
    is_proved: bool = False

    @classmethod
    def of(cls, result: Result) -> "Recourse":
        known = result.id, result.target, result.notes
        if result.status == "nothing_to_explain":
            return cls("accepted", *known)
        if result.status == "failed":
            return cls("failed", *known, result.reason or "")
        proof = result.proof and result.proof.kind
        if result.status == "none_found":
            is_proved = proof == "impossible" or result.ending == "nothing_free"
            return cls("impossible" if is_proved else "not_found", *known, wording.why(result))
        best = result.counterfactuals[0]
        changes = tuple(c for c in best.changes if isinstance(c, FeatureChange) and not c.derived)
        advice = wording.unmarked(wording.instruction(result, best))
        return cls("has_recourse", *known, advice, best.effort, changes, proof == "optimal")


class Population:
    """The rows as they were given, and as one DataFrame."""

    def __init__(self, rows: Any, job: Job, columns: Sequence[Any]) -> None:
        if isinstance(rows, str | dict | pd.Series):
            raise InputError(f"The rows must be a table, not one {type(rows).__name__}.")
        count_rows(rows)
        self.job = job
        if isinstance(rows, pd.DataFrame):
            self._given, self.table = rows, as_frame(rows, "the rows")
        else:
            self._given = rows if isinstance(rows, Table) else list(each_row(rows))
            read = (job.original(item) for item in self._given)
            self.table = pd.DataFrame([row if isinstance(row, dict) else {} for row in read])
        if not len(self.table):
            raise InputError("There are no rows. Give at least one.")
        self._known = [name for name in columns if name in self.table]

    def __len__(self) -> int:
        return len(self.table)

    def shuffled(self, seed: int, *more: Ints) -> Ints:
        """The positions in a random order that follows the rows' content, not their order."""
        cells = self.table[self._known]
        # Numbers hash alike whichever type a file or a library gave them.
        cells = cells.astype(dict.fromkeys(cells.select_dtypes("number"), float))
        hashes = pd.util.hash_pandas_object(cells, index=False, categorize=False).to_numpy()
        return np.lexsort((*more, hashes))[np.random.default_rng(seed).permutation(len(self))]

    def rows(self, positions: Ints) -> list[Any]:
        if isinstance(self._given, list):
            return [self._given[position] for position in positions.tolist()]
        return list(each_row(self.table.iloc[positions]))

    def survey(self, out: StrPath | None, workers: int, cluster: Any) -> list[Recourse]:
        """Every row's least effort, by a batch run like any other."""
        rows, total = indexed(self._given), len(self)
        if out is None:
            return self._briefly(rows, workers=workers, cluster=cluster, total=total)
        results = run_many(self.job, rows, out=out, workers=workers, cluster=cluster, total=total)
        notes: dict[tuple[str, ...], tuple[str, ...]] = {}  # Most rows can share one copy.
        briefs = map(Recourse.of, results)
        return [each._replace(notes=notes.setdefault(each.notes, each.notes)) for each in briefs]

    def survey_of(self, positions: Ints) -> list[Recourse]:
        given = self._given
        is_frame = isinstance(given, pd.DataFrame)
        rows = indexed(given.iloc[positions]) if is_frame else self.rows(positions)
        return self._briefly(rows, total=len(positions))

    def _briefly(self, rows: Iterable[Any], **options: Any) -> list[Recourse]:
        brief = run_many(replace(self.job, finish=Recourse.of), rows, **options)
        return cast(list[Recourse], list(brief))


@dataclass(frozen=True)
class Setting:
    """What an explainer knows, for work that changes many rows in the same way."""

    reference: Reference
    read: Callable[[Any], Row]
    rules: CompiledRules | Callable[[Row], CompiledRules]
    effort: EffortKind
    also: Sequence[Reference]
    glossary: Glossary
    sources: dict[str, str]
    """The model and the data, in words."""

    def problem(self, items: Sequence[Any], target: Any = None) -> Problem:
        """The rows on the general path. Without a `target`, the model must not be asked."""
        rows, rules = list(map(self.read, items)), self.rules
        rule_sets = [rules(row) if callable(rules) else rules for row in rows]
        problem, classes = make_problem(self.reference, rows, rule_sets), self.classes
        wanted = np.full(len(rows), classes.index(target) if target in classes else 0)
        return replace(problem, wanted=wanted, effort_kind=self.effort, also=self.also)

    def problems(
        self, population: Population, rows: Ints, target: Any
    ) -> Iterator[tuple[Ints, Problem]]:
        """The rows in blocks. As in the search, one with a value that the data lacks is alone."""
        for block in in_blocks(rows):
            problem = self.problem(population.rows(block), target)
            is_strange = unfamiliar(problem).any(axis=1)
            if not is_strange.any():
                yield block, problem
                continue
            for part in filter(len, [block[~is_strange], *block[is_strange, None]]):
                yield part, self.problem(population.rows(part), target)

    @property
    def classes(self) -> list[Any]:
        return self.reference.model.classes


def shared_target(survey: Iterable[Recourse]) -> Any:
    """The outcome that all the rows are after."""
    targets = {repr(each.target): each.target for each in survey if each.standing != "failed"}
    if len(targets) > 1:
        raise InputError(
            'Under target="opposite" nobody counts as accepted, and these rows have both outcomes. '
            f"Make the explainer with the one that people want: {' or '.join(sorted(targets))}."
        )
    return next(iter(targets.values()), None)


def least_efforts(survey: Sequence[Recourse]) -> Floats:
    """Infinite for a row without recourse, and NaN for one that is accepted or that failed."""
    none = {"impossible": np.inf, "not_found": np.inf}
    return np.array([none.get(each.standing, each.effort) for each in survey], dtype=float)


def in_blocks(positions: Ints) -> Iterable[Ints]:
    return (positions[at : at + ROWS_AT_ONCE] for at in range(0, len(positions), ROWS_AT_ONCE))
