"""Checks and derived values written as text, so that a template file runs no code."""

import ast
import operator
from collections.abc import Callable, Mapping
from typing import Any

from butfor._core.errors import InputError

_LONGEST = 500
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
_UNARY: dict[type, Callable[[Any], Any]] = {ast.USub: operator.neg, ast.Not: operator.not_}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "len": len,
    "max": max,
    "min": min,
    "round": round,
}
_ALLOWED = (
    *(ast.Constant, ast.Name, ast.Load, ast.List, ast.Tuple, ast.IfExp, ast.Call),
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.BoolOp, ast.And, ast.Or),
    *(*_ARITHMETIC, *_COMPARISONS, *_UNARY),
)


class Formula:
    """An expression over slot names, such as `debt <= 3 * income`."""

    def __init__(self, source: str) -> None:
        self.source = source
        if len(source) > _LONGEST:
            raise InputError(f"A formula takes at most {_LONGEST} characters: {source[:40]!r}...")
        try:
            self._tree = ast.parse(source.strip(), mode="eval").body
        except (SyntaxError, ValueError) as error:
            raise InputError(f"Cannot read the formula {source!r}: {error.args[0]}.") from error
        nodes = list(ast.walk(self._tree))
        if not all(map(_is_allowed, nodes)):
            raise InputError(
                f"The formula {source!r} may use only slot names, constants, + - * / // %, "
                f"comparisons, and, or, not, if-else, {', '.join(_FUNCTIONS)}."
            )
        called = [node.func for node in nodes if isinstance(node, ast.Call)]
        self.names = [n.id for n in nodes if isinstance(n, ast.Name) and n not in called]

    def __call__(self, values: Mapping[str, Any]) -> Any:
        return _evaluate(self._tree, values)


def _is_allowed(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return isinstance(node.func, ast.Name) and node.func.id in _FUNCTIONS
    return isinstance(node, _ALLOWED)


def _evaluate(node: ast.expr, values: Mapping[str, Any]) -> Any:
    def value(child: ast.expr) -> Any:
        return _evaluate(child, values)

    match node:
        case ast.Name(name):
            return values[name]
        case ast.List(items) | ast.Tuple(items):
            return [value(item) for item in items]
        case ast.UnaryOp(sign, operand):
            return _UNARY[type(sign)](value(operand))
        case ast.BinOp(left, sign, right):
            sides = value(left), value(right)
            if not all(isinstance(side, int | float) for side in sides):
                raise TypeError("arithmetic needs numbers")
            return _ARITHMETIC[type(sign)](*sides)
        case ast.BoolOp(word, operands):
            return (all if isinstance(word, ast.And) else any)(map(value, operands))
        case ast.Compare(first, signs, rest):
            terms = [value(term) for term in (first, *rest)]
            return all(_COMPARISONS[type(s)](*terms[i : i + 2]) for i, s in enumerate(signs))
        case ast.IfExp(test, then, otherwise):
            return value(then if value(test) else otherwise)
        case ast.Call(ast.Name(name), arguments):
            return _FUNCTIONS[name](*map(value, arguments))
        case _:
            return ast.literal_eval(node)
