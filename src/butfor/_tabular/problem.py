"""A batch of rows to explain: their rules, their targets, and the model's view of any change."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from butfor._core.errors import ModelError
from butfor._core.retries import without_waiting
from butfor._tabular.arrays import Bools, Floats, Ints, differs, least_of_each
from butfor._tabular.constraints.bounds import Bounds
from butfor._tabular.constraints.checks import Check, passes
from butfor._tabular.constraints.compiled import CompiledRules
from butfor._tabular.data.inputs import Row
from butfor._tabular.effort import EffortKind, Percentiles, effort_of
from butfor._tabular.faults import UNANSWERED, Setbacks
from butfor._tabular.goal import Predictions
from butfor._tabular.models.term_table import TermTable
from butfor._tabular.models.trees import Forest
from butfor._tabular.reference.sample import Reference

_MOST_CELLS = 4_000_000
"""The largest frame that a model is given at once, which bounds the memory."""

_JUST_MISSES = -1e-3
"""The margin of an accepted point that fails a check, so that the search tries to repair it."""


@dataclass(frozen=True)
class Scans:
    """Many one-feature changes: scan i sets `feature[i]` of point `point[i]` to `values[i]`.

    Scans are sorted by point and feature. Their values rise, and NaN pads the end.
    """

    point: Ints
    feature: Ints
    values: Floats

    def expanded(self, points: Floats) -> Iterator[tuple[Ints, Ints, Floats]]:
        """The changed points themselves, in blocks, each with its scans and slots."""
        scan, slot = np.nonzero(~np.isnan(self.values))
        size = max(1, _MOST_CELLS // points.shape[1])
        for start in range(0, len(scan), size):
            scans, slots = scan[start : start + size], slot[start : start + size]
            changed = points[self.point[scans]]
            changed[np.arange(len(scans)), self.feature[scans]] = self.values[scans, slots]
            yield scans, slots, changed


@dataclass
class UsageCounts:
    """What the user's own model was asked, for each row of a batch."""

    calls: Ints
    samples: Ints
    setbacks: dict[int, Setbacks] = field(default_factory=dict)
    """Only of the rows that met any."""


@dataclass(frozen=True)
class Problem:
    """Candidates are points with an `owner`: the position of the row that they would change."""

    reference: Reference
    forest: Forest | None
    """Stands in for the model while searching."""
    rows: Sequence[Row]
    usage: UsageCounts
    source: Ints
    """Each owner's place in `rows` and in `usage`."""
    bounds: Bounds
    wanted: Ints
    effort_kind: EffortKind = "range"
    also: Sequence[Reference] = ()
    """The same data with each of the other models that must accept an answer."""
    deadline: float = math.inf
    """By `time.monotonic`. After it `margins` and `sweep` reject everything, so searches end."""
    terms: TermTable | None = None
    """Stands in for a linear model or a scorecard, as `forest` does for trees."""

    @property
    def stand_in(self) -> Forest | TermTable | None:
        return self.forest or self.terms

    @property
    def origins(self) -> Floats:
        return self.bounds.origins

    def __len__(self) -> int:
        return len(self.source)

    @property
    def seconds_left(self) -> float:
        """For all the rows together."""
        return max(0.0, self.deadline - time.monotonic())

    def time_is_up(self, owner: Ints) -> bool:
        """Whether the deadline has passed. If so, these rows' results say that it cut them off."""
        if self.seconds_left:
            return False
        for source in np.unique(self.source[owner]).tolist():
            self.usage.setbacks.setdefault(source, Setbacks()).timed_out = True
        return True

    def take(self, owners: Ints) -> "Problem":
        """The problem of some of the rows, which may repeat."""
        source, wanted = self.source[owners], self.wanted[owners]
        return replace(self, source=source, bounds=self.bounds.take(owners), wanted=wanted)

    def effort(self, owner: Ints, feature: Ints, values: Floats) -> Floats:
        """The effort of moving each owner's feature to a value. The arguments broadcast."""
        ranks = self.percentiles if self.effort_kind == "percentile" else None
        return effort_of(self.bounds, ranks, owner, feature, values)

    def total_effort(self, points: Floats, owner: Ints) -> Floats:
        line, feature = np.nonzero(differs(points, self.origins[owner]))
        efforts = self.effort(owner[line], feature, points[line, feature])
        return np.bincount(line, efforts, len(points)).astype(float)

    @property
    def percentiles(self) -> Percentiles:
        reference = self.reference
        return reference.cached(
            "percentiles", lambda: Percentiles(reference.schema, reference.points)
        )

    def frame(self, points: Floats, owner: Ints) -> pd.DataFrame:
        return self.frame_as_given(self.completed(points, owner), owner)

    def frame_as_given(self, points: Floats, owner: Ints) -> pd.DataFrame:
        return self.reference.schema.frame(points, self.rows, self.source[owner])

    @cached_property
    def is_derived(self) -> Bools:
        """The features that follow from others under some row's rules, though none is `free`."""
        positions = [column.position for rules in self.bounds.rule_sets for column in rules.derived]
        return np.bincount(np.array(positions, np.intp), minlength=self.origins.shape[1]) > 0

    @cached_property
    def has_consequences(self) -> Bools:
        """The features that a derived column may read."""
        read = [column.inputs for rules in self.bounds.rule_sets for column in rules.derived]
        return np.asarray(np.any([np.zeros(self.origins.shape[1], bool), *read], axis=0))

    def completed(self, points: Floats, owner: Ints) -> Floats:
        """The points with their derived columns recomputed."""
        return self._derive(points, owner)[0] if self._derives else points

    @cached_property
    def _derives(self) -> bool:
        return any(rules.derived for rules in self.bounds.rule_sets)

    def _derive(self, points: Floats, owner: Ints) -> tuple[Floats, Bools]:
        """The completed points, and which of them obey the rules on derived columns."""
        points, obeys = points.copy(), np.ones(len(points), bool)
        for rules, subject in self._under_each_rule_set(owner) if self._derives else ():
            block, origins = points[subject], self.origins[owner[subject]]
            frame_of = partial(self.frame_as_given, owner=owner[subject])
            positions = [column.position for column in rules.derived]
            block[:, positions] = origins[:, positions]
            for column in rules.derived:
                values, own = column.values(block, origins, frame_of), origins[:, column.position]
                obeys[subject] &= rules.allows(column, values, own)
                # The model is spared what it may not take, such as the result of dividing by 0.
                block[:, column.position] = np.where(np.isfinite(values), values, own)
            points[subject] = block
        return points, obeys

    def _under_each_rule_set(self, owner: Ints) -> Iterator[tuple[CompiledRules, Ints]]:
        rule_set = self.bounds.rule_set[owner]
        for number in np.flatnonzero(np.bincount(rule_set)).tolist():
            yield self.bounds.rule_sets[number], np.flatnonzero(rule_set == number)

    def call_model(self, points: Floats, owner: Ints, *, predict: bool = False) -> Predictions:
        """What the user's own model says. `predict` has its `predict` consulted too."""
        model = self.reference.model
        predict = model.has_predict and (predict or not model.follows_probabilities)
        outputs = [model.probe_outputs[:0]]
        predicted: list[Ints] = [np.zeros(0, np.intp)]
        size = max(1, _MOST_CELLS // points.shape[1])
        for start in range(0, len(points), size):
            frame = self.frame(points[start : start + size], owner[start : start + size])
            outputs.append(model.outputs(frame))
            if predict:
                predicted.append(model.predicted(frame))
        self._count(owner, calls=1 + predict)
        return Predictions(np.vstack(outputs), np.concatenate(predicted) if predict else None)

    def predicted(self, points: Floats, owner: Ints) -> Ints:
        """What the model's `predict` alone says, for a few points."""
        self._count(owner, calls=1)
        return self.reference.model.predicted(self.frame(points, owner))

    def _count(self, owner: Ints, calls: int) -> None:
        samples = np.bincount(self.source[owner], minlength=len(self.rows))
        self.usage.samples += samples
        self.usage.calls += (samples > 0) * calls

    def predictions(self, points: Floats, owner: Ints) -> Predictions:
        if self.stand_in is None:
            return self.call_model(points, owner)
        return Predictions(self.stand_in.outputs(self.completed(points, owner)))

    @cached_property
    def others(self) -> list["Problem"]:
        """The same problem for each model of `also`."""
        classes, problems = self.reference.model.classes, []
        for other in self.also:
            places = np.array([other.model.classes.index(label) for label in classes] or [0])
            alone = replace(self, reference=other, wanted=places[self.wanted], also=(), terms=None)
            problems.append(replace(alone, forest=other.forest if self.stand_in else None))
        return problems

    def accepted_by_others(self, points: Floats, owner: Ints) -> Bools:
        """What the models of `also` themselves say."""
        accepted = np.ones(len(points), bool)
        for other in self.others if len(points) else ():
            predictions = other.call_model(points, owner, predict=True)
            accepted &= other.reference.goal.accepts(predictions, other.wanted[owner])
        return accepted

    def margins(self, points: Floats, owner: Ints, outputs: Floats | None = None) -> Floats:
        """Above 0 exactly for the points that all models accept and that pass the user's checks.

        `outputs` are the forest's, if the caller has them already.
        """
        if self.time_is_up(owner):
            return np.full(len(points), UNANSWERED)
        try:
            with without_waiting():
                margins = self._margins(points, owner, outputs)
        except ModelError:
            margins = np.empty(len(points))
            for row in np.unique(owner).tolist():
                margins[owner == row] = self._usable_margins(points[owner == row], row)
        for other in self.others:
            margins = np.minimum(margins, other.margins(points, owner))
        return self._checked(margins, points, owner)

    def _margins(self, points: Floats, owner: Ints, outputs: Floats | None = None) -> Floats:
        predictions = self.predictions(points, owner) if outputs is None else Predictions(outputs)
        return self.reference.goal.margin(predictions, self.wanted[owner])

    def _usable_margins(self, points: Floats, row: int) -> Floats:
        """A failure is the candidate's own only while the model still answers for the row."""
        owner = np.full(len(points), row)

        def ask(group: Ints) -> Floats:
            if self.time_is_up(owner[:1]):
                return np.full(len(group), UNANSWERED)
            return self._margins(points[group], owner[group])

        self.call_model(self.origins[[row]], owner[:1])
        setbacks = self.usage.setbacks.setdefault(int(self.source[row]), Setbacks())
        margins = setbacks.margins(ask, points, self.origins[row])
        self.call_model(self.origins[[row]], owner[:1])
        return margins

    def sweep(
        self, points: Floats, owner: Ints, scans: Scans, outputs: Floats | None = None
    ) -> Floats:
        """The margin of each of the scans' values; arbitrary for the padding."""
        margins: Floats = np.full(scans.values.shape, -1.0)
        if self.time_is_up(owner[scans.point]):
            return np.full_like(margins, UNANSWERED)
        if self.stand_in is None:
            for scan, slot, changed in scans.expanded(points):
                margins[scan, slot] = self.margins(changed, owner[scans.point[scan]])
            return margins
        if outputs is None:
            outputs = self.sweep_copy(self.stand_in, points, owner, scans)
        wanted = np.repeat(self.wanted[owner[scans.point]], margins.shape[1])
        margins = self.reference.goal.margin(Predictions(outputs), wanted).reshape(margins.shape)
        for other in self.others:
            margins = np.minimum(margins, other.sweep(points, owner, scans))
        if self.has_checks:
            valid = replace(scans, values=np.where(margins > 0, scans.values, np.nan))
            for scan, slot, changed in valid.expanded(points):
                rows = owner[scans.point[scan]]
                margins[scan, slot] = self._checked(margins[scan, slot], changed, rows)
        return margins

    def sweep_copy(
        self, copy: Forest | TermTable, points: Floats, owner: Ints, scans: Scans
    ) -> Floats:
        """A copy's outputs, a line for each of the scans' values."""
        points = self.completed(points, owner)
        outputs = copy.sweep(points, scans.point, scans.feature, scans.values)
        if self._derives:
            # One walk varies one feature. A value that moves a derived one too needs its own.
            linked = np.where(self.has_consequences[scans.feature, None], scans.values, np.nan)
            for scan, slot, changed in replace(scans, values=linked).expanded(points):
                whole = self.completed(changed, owner[scans.point[scan]])
                moved = differs(whole, changed).any(axis=1)
                outputs[(scan * linked.shape[1] + slot)[moved]] = copy.outputs(whole[moved])
        return outputs

    @property
    def has_checks(self) -> bool:
        """Whether the whole row must pass anything besides the model."""
        return bool(self.also) or any(
            rules.checks or rules.derived for rules in self.bounds.rule_sets
        )

    def _checked(self, margins: Floats, points: Floats, owner: Ints) -> Floats:
        if self.has_checks:
            valid = np.flatnonzero(margins > 0)
            margins[valid[~self.passes_checks(points[valid], owner[valid])]] = _JUST_MISSES
        return margins

    def passes_checks(self, points: Floats, owner: Ints) -> Bools:
        rule_sets_of: dict[Check | int, tuple[Check, list[int]]] = {}
        for number, rules in enumerate(self.bounds.rule_sets):
            for check in rules.checks:
                key = check if isinstance(check, str) else id(check)
                rule_sets_of.setdefault(key, (check, []))[1].append(number)
        points, passed = self._derive(points, owner)
        for check, rule_sets in rule_sets_of.values():
            subject = np.flatnonzero(np.isin(self.bounds.rule_set[owner], rule_sets))
            if len(subject):
                rows = owner[subject]
                before = partial(self.frame_as_given, self.origins[rows], rows)
                passed[subject] &= passes(check, self.frame_as_given(points[subject], rows), before)
        return passed


@dataclass(frozen=True)
class Proposals:
    """What a search hands over to be verified: each row's candidates, best first."""

    owner: Ints
    points: Floats
    is_miss: Bools
    """Marks the closest miss of a row that has no answer."""
    minima: Floats | None = None
    """For answers that keep a margin, each one's bare minimum."""


class Misses:
    """For each row, the candidate within its rules that came nearest to the target."""

    def __init__(self, problem: Problem) -> None:
        self._margin = np.full(len(problem), -np.inf)
        self._points = problem.origins.copy()

    def note(self, owner: Ints, points: Floats, margins: Floats) -> None:
        best = least_of_each(owner, np.where(margins > 0, np.inf, -margins), 1)
        best = best[(margins[best] > self._margin[owner[best]]) & (margins[best] <= 0)]
        best = best[margins[best] > UNANSWERED]
        self._margin[owner[best]], self._points[owner[best]] = margins[best], points[best]

    def beside(self, owner: Ints, answers: Floats) -> Proposals:
        """The answers, and a miss for each row that has none."""
        unanswered = np.bincount(owner, minlength=len(self._margin)) == 0
        missed = np.flatnonzero(unanswered & (self._margin > -np.inf))
        points = np.vstack([answers, self._points[missed]])
        return Proposals(np.append(owner, missed), points, np.arange(len(points)) >= len(owner))
