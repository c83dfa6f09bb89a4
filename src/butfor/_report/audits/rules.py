"""Actions and descriptions of subgroups, in words."""

from collections.abc import Sequence
from typing import Any

from butfor._core.actions import Move
from butfor._core.audits import Condition
from butfor._report.terms import Terms
from butfor._report.wording import capitalized, listed


def _exactly(column: Any, value: Any, terms: Terms) -> str:
    """A glossary's format must not round the number that was verified."""
    return terms.value(column, value, value)


def action_text(moves: Sequence[Move], terms: Terms) -> str:
    if len(moves) == 1 and (move := moves[0]).kind in ("at_least", "at_most"):
        side = "below" if move.kind == "at_least" else "above"
        value = _exactly(move.feature, move.value, terms)
        return f"If {terms.label(move.feature)} is {side} {value}, bring it to {value}"
    return capitalized(listed(_clause(move, terms) for move in moves))


def _clause(move: Move, terms: Terms) -> str:
    label = terms.label(move.feature)
    if move.kind == "multiply":
        return f"{'raise' if move.value > 1 else 'lower'} {label} by {abs(move.value - 1):.0%}"
    if move.kind == "add":
        size = terms.step(move.feature, abs(move.value)).removeprefix("+")
        # A column that is itself a percentage moves by points, and not by a share of itself.
        size = f"{size[:-1]} percentage points" if size.endswith("%") else size
        return f"{'raise' if move.value > 0 else 'lower'} {label} by {size}"
    value = _exactly(move.feature, move.value, terms)
    if move.kind == "set":
        return f"change {label} to {value}"
    return f"bring {label} to {move.kind.replace('_', ' ')} {value}"


def description_text(conditions: Sequence[Condition], terms: Terms) -> str:
    forms = {"<": "{} under {}", ">=": "{} {} or more", "==": "{} = {}", "!=": "{} other than {}"}
    return listed(
        forms[each.test].format(terms.label(each.column), _exactly(each.column, each.value, terms))
        for each in conditions
    )
