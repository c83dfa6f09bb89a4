"""What whoever sends a run's letters should know first, and no single letter shows."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from butfor._core.results import FeatureChange, Result
from butfor._report.advice import actions
from butfor._report.terms import Terms
from butfor._report.wording import listed, plural

_CODE = re.compile(r"[A-Z]{1,3}\d{1,4}|-?\d+|code -?[\d.]+")
"""A level that tells an applicant nothing, such as A11, 3 or butfor's own "code -9"."""

_SIDES = {"higher": "too low", "lower": "too high"}


class Review:
    def __init__(self) -> None:
        self.accepted = 0
        self.reasons = Counter[str]()
        """How many letters give each column as a reason."""
        self._sides = defaultdict[tuple[str, str], set[str]](set)
        self._coded, self._uncoded = Counter[str](), Counter[str]()
        self._opposed, self._filled = Counter[str](), Counter[str]()
        self._unnamed: dict[str, str] = {}

    def add(self, result: Result) -> None:
        if result.kind != "tabular":
            return
        self.accepted += result.status == "nothing_to_explain"
        terms = Terms.of(result)
        changes = [c for answer in result.counterfactuals for c in actions(answer.changes).values()]
        values = [(c.feature, value) for c in changes for value in (c.before, c.after)]
        for reason in result.reasons:
            name = str(reason.feature)
            values.append((reason.feature, reason.value))
            self.reasons[name] += 1
            (self._coded if reason.code else self._uncoded)[name] += 1
            if reason.text and reason.better:
                self._sides[name, reason.text].add(_SIDES[reason.better])
            elif reason.text and not terms.are_quantities(reason.feature, reason.value):
                self._sides[name, reason.text].add("not a quantity")
            ways = {_way(change, terms) for change in changes if change.feature == reason.feature}
            if reason.better and ways - {reason.better, None}:
                self._opposed[name] += 1
        self._filled.update({str(change.feature) for change in changes if _fills(change, terms)})
        for column, value in values:
            self._note_level(column, value, terms)

    def _note_level(self, column: Any, value: Any, terms: Terms) -> None:
        if str(column) in self._unnamed or terms.are_quantities(column, value):
            return
        if _CODE.fullmatch(shown := terms.value(column, value)):
            self._unnamed[str(column)] = shown

    def warnings(self) -> Iterator[str]:
        for (name, text), sides in self._sides.items():
            if len(sides) > 1:
                yield (
                    f'"{text}" is said where {name} is {" and where it is ".join(sorted(sides))}. '
                    "Unless it is true of each, split the glossary's reason into too_high, "
                    "too_low and other."
                )
        for name, count in self._filled.most_common():
            yield (
                f"For {plural(count, 'row')}, an option gives {name} a number in place of a code "
                "or a missing value. only_increase or only_decrease would rule that out."
            )
        for name, count in self._opposed.items():
            yield (
                f"For {plural(count, 'row')}, an option moves {name} the way that its reason "
                "counts as worse. only_increase or only_decrease would rule that out."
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
