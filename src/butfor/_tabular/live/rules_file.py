"""Two sets of rules as one, and that one as a file which `--rules` reads."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from butfor._core.plain import name_of
from butfor._tabular.constraints.rules import Constraints, unquoted
from butfor._tabular.drafts import toml_text as toml

_LISTS = ("fixed", "only_increase", "only_decrease")
_TABLES = ("ranges", "allowed", "ordered", "steps", "costs", "derived", "one_hot", "special")


def merged(standing: Constraints, limits: Constraints) -> Constraints:
    """What holds under both. `limits` has no formulas, and its ranges are of numbers."""
    fixed, up, down = (
        dict.fromkeys([*getattr(standing, rule), *getattr(limits, rule)]) for rule in _LISTS
    )
    ranges, allowed = dict(standing.ranges), dict(standing.allowed)
    for name, (low, high) in limits.ranges.items():
        own_low, own_high = map(unquoted, ranges.get(name, (None, None)))
        ranges[name] = (_tighter(max, low, own_low), _tighter(min, high, own_high))
    for name, values in limits.allowed.items():
        own = allowed.get(name, values)
        allowed[name] = [value for value in values if value in (*own, *map(unquoted, own))]
    fixed |= {name: None for name in up if name in down}
    fixed |= {name: None for name, values in allowed.items() if not values}
    return replace(
        standing,
        fixed=list(fixed),
        only_increase=[name for name in up if name not in fixed],
        only_decrease=[name for name in down if name not in fixed],
        ranges={name: ends for name, ends in ranges.items() if name not in fixed},
        allowed={name: values for name, values in allowed.items() if name not in fixed},
        costs={**standing.costs, **limits.costs},
        max_changes=_tighter(min, standing.max_changes, limits.max_changes),
    )


def _tighter(choose: Any, *ends: Any) -> Any:
    return choose((end for end in ends if end is not None), default=None)


def as_toml(rules: Constraints) -> str:
    """A rule that is a Python function cannot be written, and a comment says so."""
    functions = [name_of(f) for f in (*rules.checks, *rules.derived.values()) if callable(f)]
    head = toml.comment("Rules for butfor. Give this file as --rules, or to Constraints.load.")
    if functions:
        head += toml.comment(f"Left out, since they are Python functions: {', '.join(functions)}.")
    stated: dict[str, Any] = vars(rules) | {
        "checks": [check for check in rules.checks if isinstance(check, str)],
        "derived": {name: text for name, text in rules.derived.items() if isinstance(text, str)},
        "ranges": {
            name: (-math.inf if low is None else low, math.inf if high is None else high)
            for name, (low, high) in rules.ranges.items()
        },
    }
    top = [toml.entry(r, stated[r]) for r in (*_LISTS, "max_changes", "checks") if stated[r]]
    tables = [[f"[{rule}]", *_entries(stated[rule])] for rule in _TABLES if stated[rule]]
    return toml.document([head, top, *tables])


def _entries(table: Mapping[Any, Any]) -> list[str]:
    return [
        f"{toml.key(name)} = {{ {', '.join(_entries(value))} }}"
        if isinstance(value, Mapping)
        else toml.entry(name, value)
        for name, value in table.items()
    ]
