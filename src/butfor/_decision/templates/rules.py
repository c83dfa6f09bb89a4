"""Checks and derived values: formulas or functions over the values of a template's slots."""

import operator
from collections.abc import Callable
from typing import Any

from butfor._core.errors import InputError, first_line, suggest
from butfor._core.expressions import Expression
from butfor._decision.templates.slots import InvalidValue


class SlotValues(dict[str, Any]):
    """What a rule receives: each slot's value, by name.

    Within a repeated group, the item's slots stand beside those of the template around it.
    """

    original: "SlotValues"
    """The same for the input as it was before any edit."""


SlotRule = str | Callable[[SlotValues], Any]
_evaluate = operator.call


class Formula:
    """An expression as a rule.

    A stopped run knows its rules by a hash of their name, code and text. So that stored runs
    resume whatever becomes of `Expression`, this name and `__call__` must stay as they are.
    """

    def __init__(self, source: str) -> None:
        self.source, self._tree = source, Expression(source)

    def __call__(self, values: SlotValues) -> Any:
        return _evaluate(self._tree, values)


def compile_rule(rule: Any) -> Callable[[SlotValues], Any]:
    if not isinstance(rule, str) and not callable(rule):
        raise InputError(f"A rule must be a formula or a function, not {rule!r}.")
    return Formula(rule) if isinstance(rule, str) else rule


def rule_name(rule: SlotRule) -> str:
    return rule.source if isinstance(rule, Formula) else getattr(rule, "__name__", repr(type(rule)))


def apply_rule(rule: Any, values: SlotValues) -> Any:
    """A rule's result. Values that it cannot compute with, such as a zero divisor, are invalid."""
    try:
        return rule(values)
    except ArithmeticError as error:
        raise InvalidValue(f"cannot be computed: {first_line(error)}") from error
    except KeyError as error:
        name = error.args[0]
        raise InputError(
            f"The rule {rule_name(rule)!r} uses {name!r}, which is no slot. {suggest(name, values)}"
        ) from error
    except Exception as error:
        raise InputError(f"The rule {rule_name(rule)!r} raised {first_line(error)}") from error
