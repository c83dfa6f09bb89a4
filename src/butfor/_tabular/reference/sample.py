"""The reference rows, and everything that is worked out from them once for all queries."""

import copy
import hashlib
import threading
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from butfor._core.errors import InputError
from butfor._core.plain import plain
from butfor._core.results import SimilarCase
from butfor._core.seeds import fingerprint
from butfor._tabular.arrays import Bools, Floats, Ints
from butfor._tabular.data.declared import Declared
from butfor._tabular.data.guesses import notes_on
from butfor._tabular.data.inputs import Row, as_frame, as_labels, each_row
from butfor._tabular.data.schema import Schema
from butfor._tabular.data.spelling import as_classes, listed, respelled, usual_spellings
from butfor._tabular.data.totals import ends_in_totals
from butfor._tabular.goal import Predictions, goal_for, is_range
from butfor._tabular.models.additive import Additive
from butfor._tabular.models.fast_path import ModelReader
from butfor._tabular.models.levels import with_models_levels
from butfor._tabular.models.lineage import UnreadableError
from butfor._tabular.models.matching import ColumnUse, array_columns, column_use
from butfor._tabular.models.model import Model
from butfor._tabular.models.trees import Forest

MOST_ROWS = 50_000
"""Ranges and levels come from all the data; real cases come from a sample of at most this many."""

FEW_ROWS = 2000
"""Enough to fit a small model of our own, and few enough to do so in a tenth of a second."""

_PROBE_ROWS = 256
"""The model is first tried on this many: one quick call that shows its classes and its outputs."""

_FEW_CASES = 100
"""With fewer accepted rows than this in the small sample, real cases come from the large one."""

_T = TypeVar("_T")


class Reference:
    """The model and the goal, with a shuffled copy of the data: any prefix of it is a sample."""

    def __init__(
        self,
        model: Any,
        data: Any,
        labels: Any,
        target: Any,
        threshold: float | None,
        declared: Declared = Declared(),  # noqa: B008 - frozen
    ) -> None:
        table = as_frame(data, "data", array_columns(model))
        if table.empty:
            raise InputError(f"The data has {len(table)} rows and {table.shape[1]} columns.")
        table, self.notes = with_models_levels(model, table)
        """Caveats that every result carries: what was guessed, and the way to overrule it."""
        order = np.random.default_rng(0).permutation(len(table))[:MOST_ROWS]
        self.size = len(table)
        self.sample = table.take(order)
        # Several labels a row can be read only once the model has shown that it gives them.
        is_flat = labels is not None and np.shape(labels)[1:] in ((), (1,))
        all_labels = as_labels(labels, len(table)) if is_flat else None
        use = column_use(model, table)
        self._describe(table, declared, use)
        self.points = self.schema.encode_frame(self.sample)
        self._target, self._threshold = target, threshold
        self._is_bare = isinstance(data, np.ndarray)
        self.model = self._opened(model, use, all_labels)
        if labels is not None and not is_flat:
            all_labels = as_labels(self.model.one_label(labels), len(table))
        self.labels = self._given_labels = None if all_labels is None else all_labels[order]
        self.notes += self.model.notes + self.model.adapter.notes(self.schema.features)
        self.goal = goal_for(self.model, target, threshold)
        self._check_labels()
        self._outputs, self._usable = self.model.probe_outputs, self.model.probe_usable
        self._cache: dict[Hashable, Any] = {}
        self._working = threading.RLock()
        """Held while something is worked out for all queries, which threads may share."""

    def __getstate__(self) -> dict[str, Any]:
        """What was cached is worked out again on use. Some of it is functions."""
        return {**vars(self), "_cache": {}, "_working": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _working=threading.RLock())

    def beside(self, model: Any) -> "Reference":
        """The same data and target with another model, read once while it stays as it is."""
        other = copy.copy(self)
        for name in ("forest", "additive"):
            vars(other).pop(name, None)
        other.notes, other._cache = [], {}
        other.model = other._opened(model, column_use(model, self.sample), self.labels)
        if set(other.model.classes) != set(self.model.classes):
            raise InputError(
                f"A model in also has the classes {other.model.classes}, and the one explained "
                f"has {self.model.classes}. They must be the same."
            )
        other.goal = goal_for(other.model, self._target, self._threshold)
        other._outputs, other._usable = other.model.probe_outputs, other.model.probe_usable
        return self.cached(("beside", id(model), other._outputs.tobytes()), lambda: other)

    def _opened(self, model: Any, use: ColumnUse, labels: np.ndarray[Any, Any] | None) -> Model:
        return Model(
            model,
            use.given,
            self.sample.iloc[:_PROBE_ROWS].reset_index(drop=True),
            regression=is_range(self._target),
            labels=_tidy(labels),
            bare=self._is_bare,
            target=self._target,
        )

    def _describe(self, table: pd.DataFrame, declared: Declared, use: ColumnUse) -> None:
        coded = replace(declared, categorical={*declared.categorical, *use.categories})
        unread = [name for name in use.absent if name not in declared.linked]
        ruled = {*declared.linked, *declared.moving, *declared.categorical, *declared.special}
        ruled |= {name for group in declared.groups.values() for name in group}
        dropped = [name for name in use.dropped if name not in ruled]
        known = replace(coded, special={**use.special, **declared.special})
        self.schema = self._literal = Schema(table, self.sample, known, unread=unread + dropped)
        for name in (*declared.categorical, *declared.special):
            self.schema.position(name)
        guesses = self.schema.guesses
        is_guessed = any(guess.kind in ("dummies", "code", "special") for guess in guesses)
        if is_guessed or dropped or use.special:
            self._literal = Schema(table, self.sample, replace(coded, literal=True), unread=unread)
        # A column that is only dropped never changes, but the distance is a mean over it too.
        self.schema.size += sum(
            each.name in dropped and each.kind != "carried" for each in self._literal.features
        )
        self.notes += notes_on(guesses, declared.fixed)
        if ends_in_totals(table):
            self.notes.append(
                "The data's last row looks like a row of totals, which stretches the columns' "
                "ranges. If it is one, leave it out."
            )

    def fingerprints(self) -> dict[str, str]:
        """Of the data and labels as they stand, so that a better guess never disowns a run."""
        schema = self._literal
        points = self.points if schema is self.schema else schema.encode_frame(self.sample)
        digest = hashlib.blake2b(points.tobytes(), digest_size=12).hexdigest()
        features = [(f.name, f.levels, f.low, f.high) for f in schema.features]
        return {
            "data": fingerprint(self.size, digest, features),
            "labels": fingerprint(self._given_labels),
        }

    def _check_labels(self) -> None:
        if twins := usual_spellings(self.model.classes):
            self.notes.append(
                f"The model counts {' and '.join(map(repr, next(iter(twins.items()))))} as two "
                "classes. If they are one, refit it on labels with one spelling."
            )
        if self.labels is None or not self.model.classes:
            return
        if spellings := as_classes(self.labels, self.model.classes):
            self.labels = respelled(self.labels, spellings)
            self.notes.append(f"Read the labels {listed(spellings)}.")
        found = plain(pd.unique(self.labels))
        if not any(label in self.model.classes for label in found):
            raise InputError(
                f"labels holds {found[:5]}, and the model's classes are {self.model.classes}. "
                "Give the labels as the model was fitted on them, or leave them out."
            )

    @cached_property
    def forest(self) -> Forest | None:
        """The model's trees, where it has the fast path."""
        try:
            return self._reader().forest()
        except UnreadableError as why:
            self.notes.append(f"The model takes the slower general path, because {why}.")
            return None

    @cached_property
    def additive(self) -> Additive | None:
        """The model's terms, where it is a linear model or a scorecard."""
        return self._reader().additive()

    def _reader(self) -> ModelReader:
        first = [self.row(0)]
        return ModelReader(
            self.model,
            self.schema,
            self.points[:_PROBE_ROWS],
            lambda points: self.schema.frame(points, first, np.zeros(len(points), np.intp)),
        )

    def cached(self, key: Hashable, make: Callable[[], _T]) -> _T:
        """What `make` returns, made once."""
        if key not in self._cache:
            with self._working:
                if key not in self._cache:  # Another thread may have made it meanwhile.
                    self._cache[key] = make()
        value: _T = self._cache[key]
        return value

    def outputs(self, rows: int) -> Floats:
        """The model's outputs for the first rows."""
        with self._working:
            return self._extended_outputs(rows)

    def _extended_outputs(self, rows: int) -> Floats:
        done = len(self._outputs)
        if done < min(rows, len(self.points)):
            if self.forest is not None:
                more = self.forest.outputs(self.points[done:rows])
                usable = np.ones(len(more), bool)
            else:
                frame = self.sample.iloc[done:rows].reset_index(drop=True)
                more, usable = self.model.reference_outputs(frame)
            self._usable = np.append(self._usable[:done], usable)
            self._outputs = np.vstack([self._outputs, more])
        return self._outputs[:rows]

    def accepted(self, wanted: int, rows: int) -> Bools:
        """Which of the first rows the model gives the target."""
        predictions = Predictions(self.outputs(rows))
        if not self.model.follows_probabilities:
            frame = self.sample.iloc[:rows].reset_index(drop=True)
            predictions = Predictions(predictions.outputs, self.model.predicted(frame))
        accepted = self.goal.accepts(predictions, np.full(len(predictions.outputs), wanted))
        return accepted & self._usable[:rows]

    def truths(self, wanted: int, rows: int) -> Bools:
        """Which of the first rows truly have the target; without labels, by the model's word."""
        if self.labels is None:
            return self.accepted(wanted, rows)
        return self.goal.holds_for(self.labels[:rows], wanted)

    def cases(self, wanted: int, *, few: bool = False) -> Ints:
        """The rows that are success stories: accepted and, if any are, truly so.

        With `few`, only those of a small sample, unless it holds too few.
        """

        def find() -> Ints:
            for rows in (FEW_ROWS, MOST_ROWS) if few else (MOST_ROWS,):
                accepted = self.accepted(wanted, rows)
                both = accepted & self.truths(wanted, rows)
                found = np.flatnonzero(both if both.any() else accepted)
                if len(found) >= _FEW_CASES:
                    break
            return found

        return self.cached(("cases", wanted, few), find)

    def row(self, position: int) -> Row:
        return dict(plain(next(each_row(self.sample.iloc[position : position + 1]))))

    def similar_case(self, position: int, distance: float) -> SimilarCase:
        return SimilarCase(self.sample.index[position], self.row(position), distance)


def _tidy(labels: np.ndarray[Any, Any] | None) -> np.ndarray[Any, Any] | None:
    """The labels in one spelling each, since they name the classes of a function."""
    if labels is None or labels.dtype.kind not in "OU":
        return labels
    return respelled(labels, usual_spellings(labels))
