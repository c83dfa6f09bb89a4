"""A rules file: what the data shows is set, and what only its owner knows is left as examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from butfor._core.expressions import written
from butfor._core.protected import names_protected, words
from butfor._tabular.arrays import Floats
from butfor._tabular.data.columns import Feature
from butfor._tabular.data.guesses import some, summary
from butfor._tabular.data.names import names_history, names_tenure
from butfor._tabular.data.schema import Schema
from butfor._tabular.drafts.formulas import MOST_COLUMNS, Formula, quantities_in
from butfor._tabular.drafts.toml_text import comment, document, entry, remarked, value
from butfor._tabular.drafts.trends import Trends

_EXAMPLES = 6
"""How many of a column's levels a comment shows."""


@dataclass(frozen=True)
class Findings:
    """What the data shows of its columns."""

    schema: Schema
    points: Floats
    formulas: Sequence[Formula]
    trends: Trends | None = None

    @property
    def protected(self) -> list[Feature]:
        return [feature for feature in self.schema.features if names_protected(feature.name)]

    @property
    def groups(self) -> list[Feature]:
        return [feature for feature in self.schema.features if feature.one_hot]

    @property
    def coded(self) -> list[Feature]:
        return [f for f in self.schema.features if f.kind == "number" and f.special]

    @property
    def free(self) -> list[Feature]:
        bound = {*(f.name for f in self.protected), *(each.column for each in self.formulas)}
        return [f for f in self.schema.features if not f.frozen and f.name not in bound]


def rules_text(found: Findings, source: str) -> str:
    """`source` says which data it is of."""
    opening = (
        f"A draft of the rules for {source}. Every line is a guess from the columns' names and "
        "values: read each one. A rule that starts with # is an example, and is not in force."
    )
    parts = (_fixed, _free, _directions, _derived, _special, _one_hot, _limits)
    return document([comment(opening), *(part(found) for part in parts)])


def _fixed(found: Findings) -> list[str]:
    lines = [f"    {value(f.name)},  # named like a protected trait" for f in found.protected]
    for feature in found.free:
        if names_history(feature.name):
            lines.append(f"    # {value(feature.name)},  # named like a record of the past")
        elif any(guess.kind == "code" for guess in feature.guesses):
            lines.append(f"    # {value(feature.name)},  # named like a code, so a category")
    about = "Never changed. Which traits the law protects depends on where you are."
    frozen = summary([g for f in found.schema.features if f.frozen for g in f.guesses])
    return [*comment(about), "fixed = [", *lines, "]", *comment(frozen)]


def _free(found: Findings) -> list[str]:
    lines = [remarked("", f"  {f.name}: {values_of(f)}").lstrip() for f in found.free]
    return [*comment("Advice may change these. Add to fixed any that a person cannot:"), *lines]


def values_of(feature: Feature) -> str:
    """A column's range, or its first levels."""
    if feature.kind == "number":
        is_large = max(-feature.low, feature.high) >= 10_000
        return " to ".join(
            f"{x:{',.0f' if is_large else '.4g'}}" for x in (feature.low, feature.high)
        )
    levels = [feature.level_name(feature.levels[at]) for at in np.flatnonzero(feature.advisable)]
    return some(("none of these" if level is None else level for level in levels), _EXAMPLES)


def _directions(found: Findings) -> list[str]:
    rising = [f.name for f in found.free if f.kind == "number" and names_tenure(f.name)]
    about = (
        "Columns that can move only one way. Without a direction, advice follows every kink of a "
        "model, and may ask for more debt."
    )
    others = [f.name for f in found.free if f.name not in rising and not names_history(f.name)]
    higher, lower = list[Any](), list[Any]()
    if trends := found.trends:
        higher, lower = ([n for n in others if n in way] for way in (trends.higher, trends.lower))
        aim = f" In the data, these ways lead to the commoner outcome, {value(trends.outcome)}."
        about += f"{aim} If people want the other one, reverse them." * bool(higher or lower)
    return [
        *comment(about),
        f"# {entry('only_increase', rising + higher)}",
        f"# {entry('only_decrease', lower)}",
        *comment("The most changes in one answer."),
        f"# {entry('max_changes', 3)}",
        *_short_waits([name for name in rising if "years" in words(name)]),
    ]


def _short_waits(years: list[Any]) -> list[str]:
    if not years:
        return []
    checks = [f"{written(name)} <= old({written(name)}) + 3" for name in years]
    return [
        *comment("Without a limit, advice may ask for decades."),
        f"# {entry('checks', checks)}",
    ]


def _derived(found: Findings) -> list[str]:
    about = "Columns that follow from others. Advice recomputes them, and never moves one alone."
    lines = [
        entry(each.column, each.text, f"holds on all {each.rows:,} rows that have these values")
        for each in found.formulas
    ]
    lines = lines or comment("No sum, ratio or product of columns holds on every row.")
    if len(quantities_in(found.schema)) > MOST_COLUMNS:
        lines += comment(f"Only the first {MOST_COLUMNS} numeric columns, by name, were searched.")
    return [*comment(about), "[derived]", *lines, *_linked_age(found)]


def _linked_age(found: Findings) -> list[str]:
    ages = [f.name for f in found.protected if f.kind == "number" and words(f.name) == ["age"]]
    spans = [f.name for f in found.free if f.kind == "number" and names_tenure(f.name)]
    years = [name for name in spans if "years" in words(name)]
    if not (ages and years):
        return []
    age, span = written(ages[0]), written(years[0])
    return [
        *comment(f"To let {ages[0]} rise with {years[0]}, take it out of fixed and use:"),
        f"# {entry(ages[0], f'old({age}) + {span} - old({span})')}",
    ]


def _special(found: Findings) -> list[str]:
    about = (
        'Values that look like codes, such as -9 for "no record". Advice never proposes one. '
        "If a column's are real values, make its list empty."
    )
    lines = []
    for feature in found.coded:
        share = np.isin(
            found.points[:, found.schema.position(feature.name)], feature.special
        ).mean()
        rows = f"{share:.0%}" if share >= 0.01 else "under 1%"
        remark = f"on {rows} of rows; the rest run from {values_of(feature)}"
        lines.append(entry(feature.name, feature.special, remark))
    return [*comment(about), "[special]", *lines] if lines else []


def _one_hot(found: Findings) -> list[str]:
    about = (
        "Columns of 0 and 1 of which no row has two set, so that each group changes as one "
        "category. If a group's columns are separate flags, make its list empty."
    )
    lines = [
        entry(group.name, group.columns, "some rows have none set" * (None in group.levels))
        for group in found.groups
    ]
    return [*comment(about), "[one_hot]", *lines] if lines else []


def _limits(found: Findings) -> list[str]:
    numbers = [feature for feature in found.free if feature.kind == "number"]
    if not numbers:
        return []
    widest = max(numbers, key=lambda feature: feature.span)
    return [
        *comment("The values that advice may name. Without a range, they are the data's own."),
        "[ranges]",
        f"# {entry(widest.name, [widest.low, widest.high])}",
        "",
        *comment("How many times harder a column is to change than the others."),
        "[costs]",
        f"# {entry(widest.name, 3)}",
    ]
