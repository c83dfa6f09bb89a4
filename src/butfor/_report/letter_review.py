"""What whoever sends a run's letters should know first, and no single letter shows."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from butfor._core.expressions import written
from butfor._core.protected import names_protected, words
from butfor._core.results import FeatureChange, Result
from butfor._report.advice import actions
from butfor._report.figures import figure
from butfor._report.terms import Terms
from butfor._report.wording import listed, plural

_CODE = re.compile(r"[A-Z]{1,3}\d{1,4}|-?\d+|code -?[\d.]+")
"""A level that tells an applicant nothing, such as A11, 3 or butfor's own "code -9"."""

_SIDES = {"higher": "too low", "lower": "too high"}

_WRONG_WAYS = {
    "higher": ("raises", "too high", "only_decrease"),
    "lower": ("lowers", "too low", "only_increase"),
}

_LONGEST_WAIT = 5
"""In years."""

_USUAL = 0.8
"""A column is too high, or too low, for the run if this share of its reasons say so."""


class Review:
    def __init__(self) -> None:
        self.accepted = 0
        self._reasons, self._advised = Counter[str](), Counter[str]()
        """How many letters give each column as a reason, and how many ask to change it."""
        self._better, self._moves = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
        """By column and way: the reasons, and the moves in letters that have no such reason."""
        self._waits = defaultdict[str, list[float]](list)
        self._sides = defaultdict[tuple[str, str], set[str]](set)
        self._coded, self._uncoded = Counter[str](), Counter[str]()
        self._opposed, self._filled = Counter[tuple[str, str]](), Counter[str]()
        self._unnamed: dict[str, str] = {}

    def add(self, result: Result) -> Result:
        """Returns it, so that a run can be reviewed while it is written."""
        if result.kind != "tabular":
            return result
        self.accepted += result.status == "nothing_to_explain"
        terms = Terms.of(result)
        changes = [c for answer in result.counterfactuals for c in actions(answer.changes).values()]
        values = [(c.feature, value) for c in changes for value in (c.before, c.after)]
        for reason in result.reasons:
            name = str(reason.feature)
            values.append((reason.feature, reason.value))
            self._reasons[name] += 1
            (self._coded if reason.code else self._uncoded)[name] += 1
            if reason.text and reason.better:
                self._sides[name, reason.text].add(_SIDES[reason.better])
            elif reason.text and not terms.are_quantities(reason.feature, reason.value):
                self._sides[name, reason.text].add("not a quantity")
        self._note_ways(result, changes, terms)
        self._note_waits(changes, terms)
        self._advised.update({str(change.feature) for change in changes})
        self._filled.update({str(change.feature) for change in changes if _fills(change, terms)})
        for column, value in values:
            self._note_level(column, value, terms)
        return result

    def _note_ways(self, result: Result, changes: list[FeatureChange], terms: Terms) -> None:
        better = {str(reason.feature): reason.better for reason in result.reasons if reason.better}
        self._better.update(better.items())
        moves = {(str(change.feature), way) for change in changes if (way := _way(change, terms))}
        self._opposed.update((name, way) for name, way in moves if better.get(name, way) != way)
        self._moves.update((name, way) for name, way in moves if name not in better)

    def _note_waits(self, changes: list[FeatureChange], terms: Terms) -> None:
        longest = defaultdict[str, float](float)
        for change in changes:
            if _way(change, terms) == "higher" and _is_in_years(change.feature, terms):
                name = str(change.feature)
                longest[name] = max(longest[name], change.after - change.before)
        for name, years in longest.items():
            if years > _LONGEST_WAIT:
                self._waits[name].append(years)

    def _wrong_ways(self) -> Counter[tuple[str, str]]:
        """Against the letter's own reason, or where it has none, against those of the run."""
        counts = self._opposed.copy()
        for (name, way), count in self._moves.items():
            reasons = sum(self._better[name, each] for each in _SIDES)
            if reasons and reasons - self._better[name, way] >= _USUAL * reasons:
                counts[name, way] += count
        return counts

    def _note_level(self, column: Any, value: Any, terms: Terms) -> None:
        if str(column) in self._unnamed or terms.are_quantities(column, value):
            return
        if _CODE.fullmatch(shown := terms.value(column, value)):
            self._unnamed[str(column)] = shown

    def warnings(self) -> Iterator[str]:
        for name in filter(names_protected, sorted({*self._reasons, *self._advised})):
            roles = {"a reason": self._reasons[name], "to be changed": self._advised[name]}
            uses = (
                f"{role} in {plural(count, 'letter')}" for role, count in roles.items() if count
            )
            yield f"{name}, which may be protected, is {listed(uses)}."
        for name, waits in sorted(self._waits.items()):
            yield (
                f"For {plural(len(waits), 'row')}, an option adds over {_LONGEST_WAIT} years to "
                f"{name}, and at most {figure(max(waits))}. The check "
                f'"{written(name)} <= old({written(name)}) + 3" would limit that.'
            )
        for (name, text), sides in self._sides.items():
            if len(sides) > 1:
                yield (
                    f'"{text}" is said where {name} is {" and where it is ".join(sorted(sides))}. '
                    "Unless it is true of each, split the glossary's reason into too_high, "
                    "too_low and other."
                )
        for name, count in sorted(self._filled.items()):
            yield (
                f"For {plural(count, 'row')}, an option gives {name} a number in place of a code "
                "or a missing value. only_increase or only_decrease would rule that out."
            )
        for (name, way), count in sorted(self._wrong_ways().items()):
            verb, side, rule = _WRONG_WAYS[way]
            yield (
                f"For {plural(count, 'row')}, an option {verb} {name}, though reasons call it "
                f"{side}. {rule} would rule that out."
            )
        if self._coded and self._uncoded:
            yield f"Some reasons have no code: {listed(self._uncoded)}. A glossary can give them."
        if self._unnamed:
            examples = listed(f"{name} ({level})" for name, level in self._unnamed.items())
            yield f"The letters show codes for {examples}. Name them under levels in a glossary."


def _fills(change: FeatureChange, terms: Terms) -> bool:
    had, has = (terms.are_quantities(change.feature, end) for end in (change.before, change.after))
    return has and not had


def _way(change: FeatureChange, terms: Terms) -> str | None:
    if not terms.are_quantities(change.feature, change.before, change.after):
        return None
    return "higher" if change.after > change.before else "lower"


def _is_in_years(column: Any, terms: Terms) -> bool:
    """By its name, or by its unit in the glossary."""
    return bool({"years", "yrs"}.intersection([*words(column), *words(terms.value(column, 2))]))
