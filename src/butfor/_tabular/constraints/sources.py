"""Where a row's rules come from: `Constraints` for all rows, or a function of the row."""

from collections.abc import Callable
from typing import Any

from butfor._core.errors import InputError, first_line
from butfor._tabular.constraints.rules import Constraints
from butfor._tabular.data.inputs import Row

RowRules = Constraints | Callable[[Row], Constraints | None] | None
"""Rules, or a function from a row (as a dict) to its rules."""


def check_source(rules: Any) -> None:
    if not (rules is None or isinstance(rules, Constraints) or callable(rules)):
        raise InputError(
            "constraints must be butfor.Constraints(...) or a function from a row to them, "
            f"not a {type(rules).__name__}."
        )


def rules_for(source: RowRules, row: Row) -> Constraints | None:
    if not callable(source):
        return source
    try:
        rules = source(dict(row))
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"The constraints function failed with {first_line(error)}") from error
    if not (rules is None or isinstance(rules, Constraints)):
        raise InputError(f"The constraints function must return Constraints, not {rules!r}.")
    return rules
