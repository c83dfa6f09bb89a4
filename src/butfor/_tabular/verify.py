"""The last step of every search: the user's own model confirms the rows, which become results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from butfor._core.results import Counterfactual, FeatureChange, Proof, Result, Usage
from butfor._tabular.arrays import Floats, Ints, differs
from butfor._tabular.effort import EffortKind
from butfor._tabular.goal import Predictions, cutoff_of
from butfor._tabular.notes import RowNotes, held_back
from butfor._tabular.problem import Problem, Proposals
from butfor._tabular.reasons.ranking import USUAL_REASONS, reasons_for
from butfor._tabular.reference.neighbours import nearest_cases
from butfor._tabular.reference.sample import Reference
from butfor._tabular.search.exact.findings import Findings
from butfor._tabular.search.exact.regions import NARROW, entangled, regions
from butfor._tabular.search.exact.statement import Statements
from butfor._tabular.search.preferences import PREFERENCES, Preference
from butfor._tabular.survival import survival_note, survival_of


@dataclass(frozen=True)
class TableOptions:
    """One call's options."""

    prefer: str
    count: int
    method: str
    seed: int
    depth: int
    settings: dict[str, Any]
    fidelity: Callable[[Problem, Floats, Ints], Floats] | None
    effort: EffortKind = "range"
    time_limit: float | None = None
    """Seconds for each row. Rows that are searched together pool theirs."""
    reasons: int = USUAL_REASONS
    regions: bool = False
    survival: float | None = None
    """What the user asked for, in place of the preference's own."""
    also: Sequence[Reference] = ()

    @cached_property
    def preference(self) -> Preference:
        usual = PREFERENCES[self.prefer]
        return replace(usual, survival=self.survival or usual.survival)


class Verification:
    """The original rows and the proposals, judged together in one call of the model."""

    def __init__(
        self, problem: Problem, proposals: Proposals, options: TableOptions, findings: Findings
    ) -> None:
        self._problem, self._options = problem, options
        self._statements = Statements(problem, findings, options.method, options.preference)
        goal, rows = problem.reference.goal, len(problem)
        blocks = [proposals.points, *([] if proposals.minima is None else [proposals.minima])]
        self._owner = owner = np.append(np.arange(rows), np.tile(proposals.owner, len(blocks)))
        moves, end = np.vstack([problem.origins, *blocks]), rows + len(proposals.owner)
        self._points = points = problem.completed(moves, owner)
        # The predict of a model that we have read is its likeliest class, unless two tie.
        is_read = bool(problem.forest or (options.method == "exact" and problem.reference.additive))
        predictions = problem.call_model(points, owner, predict=not is_read)
        if is_read:
            predictions = _with_ties_broken(problem, points, owner, predictions)
        wanted = problem.wanted[owner]
        self._scores = goal.score(predictions.outputs, wanted).tolist()
        self._outcomes = goal.outcomes(predictions, wanted)
        self._accepted = goal.accepts(predictions, wanted)
        self._changed = differs(points, problem.origins[owner])
        self._distances = problem.reference.schema.distance(points, problem.origins[owner]).tolist()
        self._follows = differs(points, moves)
        self._efforts = problem.total_effort(moves, owner).tolist()
        is_proposal = (np.arange(len(owner)) >= rows) & (np.arange(len(owner)) < end)
        obeys = problem.passes_checks(moves, owner)
        accepted = self._accepted.copy()
        accepted[rows:] &= problem.accepted_by_others(points[rows:], owner[rows:])
        valid = is_proposal & accepted & obeys
        self._answers: list[list[int]] = [[] for _ in range(rows)]
        for position in np.flatnonzero(valid).tolist():
            self._answers[owner[position]].append(position)
        misses = np.flatnonzero(is_proposal & obeys & ~accepted)[::-1]
        self._misses = dict(zip(owner[misses].tolist(), misses.tolist(), strict=True))
        refuted = proposals.owner[valid[rows:end] == proposals.is_miss]
        self.disputed = np.union1d(
            refuted, np.flatnonzero(goal.wanted(predictions)[:rows] != wanted[:rows])
        )
        """The rows on which the model disagrees with the search."""
        self._notes = RowNotes(problem)
        self._extras = self._details(np.flatnonzero(valid))
        if options.preference.survival and options.method == "auto":
            margin = goal.margin(predictions, wanted)[valid]
            chances = survival_of(problem.reference, points[valid], wanted[valid], margin)
            for extras, chance in zip(self._extras.values(), chances.tolist(), strict=True):
                extras["survival"] = None if np.isnan(chance) else chance
        for least in (end + np.flatnonzero((accepted & obeys)[end:])).tolist():
            at = least - len(proposals.owner)
            if valid[at] and self._efforts[least] < self._efforts[at]:
                self._extras[at]["minimum"] = tuple(self._changes(least).values())
        self._moved = differs(moves, problem.origins[owner])
        if options.regions and (
            given := [at for each in self._answers for at in each[: options.count]]
        ):
            keeps_margin = options.preference.keeps_margin
            widened = regions(problem, moves[given], owner[given], keeps_margin=keeps_margin)
            for at, region in zip(given, widened, strict=True):
                self._extras[at]["region"] = region
        answers = moves[valid], owner[valid]
        self._reasons = reasons_for(problem, ~self._accepted[:rows], options.reasons, *answers)

    @property
    def problem(self) -> Problem:
        return self._problem

    def accepts_original(self, row: int) -> bool:
        return bool(self._accepted[row])

    def _details(self, positions: Ints) -> dict[int, dict[str, Any]]:
        problem, options = self._problem, self._options
        points, owner = self._points[positions], self._owner[positions]
        details: list[dict[str, Any]] = [{} for _ in positions]
        if options.fidelity and len(positions):
            for detail, share in zip(
                details, options.fidelity(problem, points, owner), strict=True
            ):
                detail["fidelity"] = share
        if options.prefer == "similar_cases":
            reference = problem.reference
            for detail, point, wanted in zip(details, points, problem.wanted[owner], strict=True):
                for case in nearest_cases(reference, int(wanted), point[None], 1)[0]:
                    distance = float(reference.schema.distance(point, reference.points[case]))
                    detail["similar_case"] = reference.similar_case(case, distance)
        return dict(zip(positions.tolist(), details, strict=True))

    def _changes(self, position: int) -> dict[int, FeatureChange]:
        """By feature, with the derived ones last."""
        schema, changes = self._problem.reference.schema, {}
        original = self._problem.rows[self._problem.source[self._owner[position]]]
        follows = self._follows[position].tolist()
        changed = self._changed[position].nonzero()[0].tolist()
        for feature in sorted(changed, key=follows.__getitem__):
            after = schema.value(feature, float(self._points[position, feature]))
            name, before = schema.features[feature].name, schema.current(feature, original)
            changes[feature] = FeatureChange(name, before, after, follows[feature])
        return changes

    def _counterfactual(self, position: int) -> Counterfactual:
        schema, changes = self._problem.reference.schema, self._changes(position)
        row = dict(self._problem.rows[self._problem.source[self._owner[position]]])
        for feature, change in changes.items():
            schema.assign(feature, row, change.after)
        return Counterfactual(
            row,
            tuple(changes.values()),
            self._scores[position],
            self._outcomes[position],
            self._distances[position],
            effort=self._efforts[position],
            **self._extras.get(position, {}),
        )

    def result(self, row: int, seconds: float) -> Result:
        problem, options = self._problem, self._options
        source, wanted = problem.source[row], int(problem.wanted[row])
        goal, usage = problem.reference.goal, problem.usage
        answers = [] if self._accepted[row] else self._answers[row][: options.count]
        notes = [*self._notes(row, self._changed[answers]), *problem.reference.notes]
        best = (self._moved[answers[0]], self._efforts[answers[0]]) if answers else None
        proof = None
        if not self._accepted[row]:
            proof = None if row in self.disputed else self._statements.proof(row, best)
            notes += self._statements.notes(row, proof, best)
        if options.preference.survival and options.method == "auto":
            chances = [self._extras[at]["survival"] for at in answers]
            notes += survival_note(options.preference.survival, bool(options.survival), chances)
        if options.regions and (self._moved[answers] & entangled(problem, row)).any():
            notes.append(NARROW)
        fields: dict[str, Any] = {
            "original": problem.rows[source],
            "target": goal.target(wanted),
            "outcome": self._outcomes[row],
            "score": self._scores[row],
            "cutoff": cutoff_of(goal, problem.reference.model),
            "reasons": self._reasons.get(row, ()),
            "proof": proof,
            "notes": tuple(dict.fromkeys(notes)),
            "settings": options.settings,
            "seed": options.seed,
            "usage": Usage(int(usage.calls[source]), int(usage.samples[source]), seconds=seconds),
        }
        if self._accepted[row]:
            reason = f"The model already gives this row {goal.describe(wanted)}."
            return Result("tabular", "nothing_to_explain", reason=reason, **fields)
        if answers:
            found = tuple(map(self._counterfactual, answers))
            ending = "count_reached" if len(found) == options.count else "budget_spent"
            if options.method == "exact":
                ending = "proved_optimal" if proof and proof.kind == "optimal" else "budget_spent"
            return Result("tabular", "found", counterfactuals=found, ending=ending, **fields)
        miss = self._counterfactual(self._misses[row]) if row in self._misses else None
        reason, ending = _why_none(problem, row, options.method, proof)
        reason += held_back(problem)
        return Result(
            "tabular", "none_found", reason=reason, closest_miss=miss, ending=ending, **fields
        )


def _with_ties_broken(
    problem: Problem, points: Floats, owner: Ints, given: Predictions
) -> Predictions:
    outputs = given.outputs
    tied = np.flatnonzero((outputs == outputs.max(axis=1, keepdims=True)).sum(axis=1) > 1)
    if not len(tied) or given.predicted is not None or not problem.reference.model.has_predict:
        return given
    predicted = outputs.argmax(axis=1)
    predicted[tied] = problem.predicted(points[tied], owner[tied])
    return Predictions(outputs, predicted)


def _why_none(problem: Problem, row: int, method: str, proof: Proof | None) -> tuple[str, str]:
    reference, bounds, wanted = problem.reference, problem.bounds, int(problem.wanted[row])
    features = reference.schema.features
    rules = bounds.rule_sets[bounds.rule_set[row]]
    aim = reference.goal.describe(wanted)
    if not bounds.free[row].any():
        return "The rules leave no column of this row free to change.", "nothing_free"
    is_proved = proof is not None and proof.kind == "impossible"
    if not is_proved and not len(reference.cases(wanted, few=True)):
        search = "T-COL has no prototype" if method == "tcol" else "the search found no other"
        return f"The model gives no reference row {aim}, and {search}.", "no_accepted_rows"
    can_move = bounds.free[row].copy()
    can_move[[each.position for each in rules.derived if each.position not in rules.fixed]] = True
    pairs = zip(features, can_move, strict=True)
    held = [feature.name for feature, free in pairs if not free and not feature.frozen]
    causes = [f"{_some(held)} cannot change"] if held else []
    if rules.max_changes < len(features):
        causes.append(f"at most {rules.max_changes} may change")
    if rules.checks:
        causes.append("the checks must hold")
    if problem.also:
        causes.append("the other models must accept it too")
    because = f" ({'; '.join(causes)})" if causes else ""
    if is_proved:
        return f"No change within the rules gives {aim}{because}.", "proved_impossible"
    return f"The search found no change within the rules that gives {aim}{because}.", "budget_spent"


def _some(names: Sequence[Any]) -> str:
    more = f" and {len(names) - 6} more" if len(names) > 6 else ""
    return ", ".join(map(str, names[:6])) + more
