"""What many explanations have in common.

Each input counts once, so that the intervals, all at 95%, rest on independent observations.
"""

import math
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from butfor._core.errors import InputError
from butfor._core.glossary import Glossary, key_of
from butfor._core.results import Counterfactual, FeatureChange, Result, TextChange
from butfor._core.summaries import By, ChangeSummary, ReasonSummary, Summary, WordSummary
from butfor._report import wording
from butfor._report.diffs import texts_of
from butfor._report.figures import is_number
from butfor._report.group_summaries import GroupSummaries
from butfor._report.members import Members
from butfor._report.shared_notes import SharedNotes
from butfor._report.terms import Terms

LEAST_FOR_A_TOP_WORD = 2
"""The inputs that a word must explain, as in the PCE paper's Figure 4. One may be chance."""
_WORD = re.compile(r"\w+(?:['’.-]\w+)*")


def summarize(
    results: Iterable[Result], *, by: By = None, members: Members | None = None
) -> Summary:
    """One pass over the results, which need not fit in memory. It fills `members`."""
    members = members or Members()
    statuses: Counter[str] = Counter()
    features, slots, words, groups = _Changes(), _Changes(), _Words(), GroupSummaries(by)
    reasons, glossary, shared = _Reasons(), Glossary(), SharedNotes()
    for position, result in enumerate(results):
        statuses[result.status] += 1
        members.add("status", [result.status], position)
        shared.add(result)
        if result.status == "failed":
            continue
        best = result.counterfactuals[0] if result.counterfactuals else None
        if result.kind == "tabular":
            groups.add(result, position)
            members.add("reason", reasons.add(result), position)
            glossary = Glossary.of(result).over(glossary) if result.glossary else glossary
        else:
            members.add("word", words.add(result), position)
        if best and result.kind != "prompt":
            kind, changes = ("feature", features) if result.kind == "tabular" else ("slot", slots)
            members.add(kind, changes.add(best, Terms.of(result)), position)
    if groups.columns and not groups.seen_a_row:
        raise InputError(f"Cannot group by {by!r}: these results are not about a table.")
    ordered = {status: statuses[status] for status in wording.STATUS if statuses[status]}
    tables = features.done(), slots.done(), words.done(), groups.done(Terms(glossary), members)
    kept = {"columns": glossary.columns} if glossary.columns else None
    by = tuple(groups.columns) if groups.columns[1:] else next(iter(groups.columns), None)
    return Summary(ordered, *tables, by, reasons.done(), kept, shared.done())


@dataclass
class _Moves:
    steps: "array[float]" = field(default_factory=lambda: array("d"))
    values: Counter[str] = field(default_factory=Counter)


class _Changes:
    def __init__(self) -> None:
        self._answers = 0
        self._counts: Counter[Any] = Counter()
        self._moves: defaultdict[Any, _Moves] = defaultdict(_Moves)

    def add(self, best: Counterfactual, terms: Terms) -> Iterable[Any]:
        self._answers += 1
        changes = [found for change in best.changes if (found := _named(change))]
        self._counts.update(names := dict.fromkeys((name for name, _, _ in changes), 1))
        for name, before, after in changes:
            if terms.are_quantities(name, before, after):
                self._moves[name].steps.append(after - before)
            elif not terms.are_quantities(name, after):  # Else it fills in a missing number.
                self._moves[name].values[
                    key_of(after) if is_number(after) else wording.value(after)
                ] += 1
        return names

    def done(self) -> tuple[ChangeSummary, ...]:
        return tuple(self._summary(name, count) for name, count in self._counts.most_common())

    def _summary(self, name: Any, count: int) -> ChangeSummary:
        steps, values = self._moves[name].steps, self._moves[name].values
        return ChangeSummary(
            count,
            self._answers,
            name,
            raised=sum(step > 0 for step in steps),
            lowered=sum(step < 0 for step in steps),
            median_change=median(steps) if steps else None,
            change_range=(min(steps), max(steps)) if steps else None,
            commonest=values.most_common(1)[0][0] if values.total() > len(steps) else None,
        )


def _named(change: FeatureChange | TextChange) -> tuple[Any, Any, Any] | None:
    if change.derived:
        return None
    if isinstance(change, FeatureChange):
        return _hashable(change.feature), change.before, change.after
    if change.slot is None:
        return None
    return change.slot, _slot_value(change.before), _slot_value(change.after)


def _hashable(name: Any) -> Any:
    return tuple(name) if isinstance(name, list) else name


def _slot_value(text: str) -> float | str:
    numeric = re.fullmatch(r"[-+]?(\d+|\d{1,3}(,\d{3})+)(\.\d+)?", text)
    return float(text.replace(",", "")) if numeric else text


class _Reasons:
    def __init__(self) -> None:
        self._given: Counter[Any] = Counter()
        self._first: Counter[Any] = Counter()

    def add(self, result: Result) -> Iterable[Any]:
        names = [_hashable(reason.feature) for reason in result.reasons]
        self._given.update(names)
        self._first.update(names[:1])
        return names

    def done(self) -> tuple[ReasonSummary, ...]:
        total, given = self._first.total(), self._given.most_common()
        return tuple(ReasonSummary(count, total, name, self._first[name]) for name, count in given)


def words_in(text: str) -> list[str]:
    """The words of a text, as the summary counts them."""
    return _WORD.findall(text.casefold())


class _Words:
    def __init__(self) -> None:
        self._occurs: Counter[str] = Counter()
        self._explains: Counter[str] = Counter()
        self._effects: defaultdict[str, float] = defaultdict(float)

    def add(self, result: Result) -> Iterable[str]:
        present = {word for _, text in texts_of(result.original) for word in words_in(text)}
        effects: dict[str, float] = {}
        for answer in result.counterfactuals:
            changed = [
                word
                for change in answer.changes
                if isinstance(change, TextChange) and change.slot is None
                for word in words_in(change.before)
            ]
            for word in filter(present.__contains__, changed):
                effects[word] = max(effects.get(word, 0), _shift(result, answer) / len(changed))
        self._occurs.update(present)
        self._explains.update(effects.keys())
        for word, effect in effects.items():
            self._effects[word] += effect
        return effects

    def done(self) -> tuple[WordSummary, ...]:
        found = [WordSummary(n, self._occurs[word], word) for word, n in self._explains.items()]
        return tuple(sorted(found, key=self._rank, reverse=True))

    def _rank(self, word: WordSummary) -> tuple[bool, float, float]:
        """The interval alone is not enough: that of 1 of 1 starts higher than that of 4 of 10."""
        return word.count >= LEAST_FOR_A_TOP_WORD, word.interval[0], self._effects[word.word]


def _shift(result: Result, answer: Counterfactual) -> float:
    """How far an answer moves the score; 0 where either is unknown."""
    if result.score is None:
        return 0.0
    shift = abs(answer.score - result.score)
    return shift if math.isfinite(shift) else 0.0
