"""The user's own rules across columns: functions, or conditions written as text."""

import ast
import operator
import re
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from butfor._core.errors import InputError, first_line
from butfor._core.plain import name_of
from butfor._tabular.arrays import Bools

Check = str | Callable[[Any], Any]

_LONGEST = 2000
_QUOTED = re.compile(r"`([^`]+)`")
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.In: np.isin,
    ast.NotIn: lambda values, options: ~np.isin(values, options),
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Not: np.logical_not,
}
_NODES = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.Name, ast.Constant, ast.Load)
_LISTS = (ast.List, ast.Tuple)


class Condition:
    """Text such as "part <= total". It is interpreted, never run: rules files come from others."""

    def __init__(self, text: str) -> None:
        self._names = {f"_column_{i}": name for i, name in enumerate(_QUOTED.findall(text))}
        aliases = iter(self._names)
        try:
            source = _QUOTED.sub(lambda _: next(aliases), text.strip())
            self._tree = ast.parse(source if len(text) <= _LONGEST else "?", mode="eval").body
            nodes = list(ast.walk(self._tree))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            nodes = []
        if not nodes or not all(isinstance(n, (*_NODES, *_LISTS, *_OPERATORS)) for n in nodes):
            raise InputError(
                f"Cannot read the check {text[:100]!r}. Use columns (in backticks if they hold "
                "spaces), numbers, quoted text, + - * /, comparisons, in, and, or, not."
            )
        self.columns = [self._column(node) for node in nodes if isinstance(node, ast.Name)]

    def _column(self, node: ast.Name) -> str:
        return str(self._names.get(node.id, node.id))

    def __call__(self, frame: pd.DataFrame) -> Any:
        with np.errstate(all="ignore"):
            return self._value(self._tree, frame)

    def _value(self, node: ast.AST, frame: pd.DataFrame) -> Any:
        def of(child: ast.AST) -> Any:
            return self._value(child, frame)

        match node:
            case ast.Name():
                column = frame[self._column(node)]
                if pd.api.types.is_numeric_dtype(column):  # Small integers would overflow.
                    return column.to_numpy(dtype=float, na_value=np.nan)
                return column.to_numpy(dtype=object, na_value=np.nan)
            case ast.Constant(value=value):
                return float(value) if isinstance(value, int) else value
            case ast.UnaryOp(op=op, operand=operand):
                return _OPERATORS[type(op)](of(operand))
            case ast.BinOp(op=op, left=left, right=right):
                return _OPERATORS[type(op)](np.asarray(of(left), float), of(right))
            case ast.BoolOp(op=op, values=values):
                return reduce(_OPERATORS[type(op)], map(of, values))
            case ast.Compare(left=left, ops=ops, comparators=rest):
                sides = [of(left), *map(of, rest)]
                links = zip(ops, sides, sides[1:], strict=False)
                return reduce(np.logical_and, (_OPERATORS[type(o)](a, b) for o, a, b in links))
        assert isinstance(node, _LISTS)
        return np.array([of(item) for item in node.elts], dtype=object)


def passes(check: Check, frame: pd.DataFrame) -> Bools:
    """Which rows obey a check. A function that cannot take a whole frame gets one row at a time."""
    function = Condition(check) if isinstance(check, str) else check
    try:
        verdicts = np.asarray(function(frame.copy(deep=False)))
        if verdicts.shape == (len(frame),):
            return _as_bools(verdicts)
        failure: Exception = TypeError("it must give True or False for each row")
    except Exception as error:
        failure = error
    if not isinstance(check, str):
        try:
            return _as_bools(np.array([bool(check(row)) for row in frame.to_dict("records")]))
        except Exception as error:
            failure = error
    name = check if isinstance(check, str) else name_of(check)
    raise InputError(f"The check {name!r} failed with {first_line(failure)}") from failure


def _as_bools(verdicts: np.ndarray[Any, Any]) -> Bools:
    return np.asarray(np.where(pd.isna(verdicts), False, verdicts), dtype=bool)
