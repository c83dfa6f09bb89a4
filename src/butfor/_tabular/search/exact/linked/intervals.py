"""Interval arithmetic: bounds on an expression's value, from bounds on its names.

Floating point rounds monotonically, so the same operation on the ends bounds the computed value
itself, and is exact where each interval is a single number.
"""

import ast
import operator
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from itertools import pairwise, product

import numpy as np

from butfor._core.expressions import Expression
from butfor._core.plain import Interval

Span = Interval | None
"""None stands for anything at all, such as a missing value or text."""

FALSE, TRUE, MAYBE = Interval(0.0, 0.0), Interval(1.0, 1.0), Interval(0.0, 1.0)

_LARGEST = 2.0**53
"""Beyond it, a float no longer follows an expression's arithmetic on whole constants."""

_ARITHMETIC: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


def hull(values: Iterable[float]) -> Span:
    numbers = list(values)
    is_known = all(abs(number) < _LARGEST for number in numbers)
    return Interval(float(min(numbers)), float(max(numbers))) if is_known else None


def is_followed(expression: Expression) -> bool:
    """Whether narrow bounds on its names give narrow bounds on its value."""
    unknown = ast.FloorDiv, ast.Mod, ast.In, ast.NotIn
    return not any(isinstance(node, unknown) for node in ast.walk(expression.tree))


def truth(span: Span) -> Interval:
    if span is None or span.low <= 0 <= span.high:
        return FALSE if span == FALSE else MAYBE
    return TRUE


def enclose(node: ast.expr, now: Mapping[str, Span], old: Mapping[str, Span]) -> Span:
    """An interval that holds the value, for any values of the names within theirs."""

    def span(child: ast.expr) -> Span:
        return enclose(child, now, old)

    match node:
        case ast.Constant(int() | float() as number):
            return hull([number])
        case ast.Name(name):
            return now[name]
        case ast.Call(ast.Name("old"), [ast.Name(name)]):
            return old[name]
        case ast.UnaryOp(ast.Not(), operand):
            return _negated(truth(span(operand)))
        case ast.UnaryOp(ast.USub(), operand):
            return _arithmetic(ast.Sub(), FALSE, span(operand))
        case ast.BinOp(left, sign, right):
            return _arithmetic(sign, span(left), span(right))
        case ast.Compare(first, signs, rest):
            pairs = pairwise(map(span, (first, *rest)))
            return _extreme(min, [_compared(s, *p) for s, p in zip(signs, pairs, strict=True)])
        case ast.BoolOp(word, operands):
            truths = [truth(span(operand)) for operand in operands]
            return _extreme(min if isinstance(word, ast.And) else max, truths)
        case ast.IfExp(test, then, otherwise):
            if (holds := truth(span(test))) != MAYBE:
                return span(then if holds == TRUE else otherwise)
            either, other = span(then), span(otherwise)
            return either and other and hull([*either, *other])
        case ast.Call(ast.Name("min" | "max" as name), [ast.List(terms) | ast.Tuple(terms)]):
            return _extreme(min if name == "min" else max, list(map(span, terms)))
        case ast.Call(ast.Name("min" | "max" as name), terms):
            return _extreme(min if name == "min" else max, list(map(span, terms)))
        case ast.Call(ast.Name("abs"), [operand]) if ends := span(operand):
            return hull([*map(abs, ends), max(ends.low, -ends.high, 0.0)])
        case ast.Call(ast.Name("round"), [operand]):
            return _rounded(span(operand), 0)
        case ast.Call(ast.Name("round"), [operand, digits]) if places := span(digits):
            return _rounded(span(operand), int(places.low)) if places.low == places.high else None
    return None


def _arithmetic(sign: ast.operator, left: Span, right: Span) -> Span:
    operation = _ARITHMETIC.get(type(sign))
    if not (operation and left and right) or (isinstance(sign, ast.Div) and truth(right) != TRUE):
        return None
    return hull(operation(*ends) for ends in product(left, right))


def _compared(sign: ast.cmpop, left: Span, right: Span) -> Span:
    if left is None or right is None:
        return MAYBE
    match sign:
        case ast.Lt():
            return Interval(float(left.high < right.low), float(left.low < right.high))
        case ast.LtE():
            return Interval(float(left.high <= right.low), float(left.low <= right.high))
        case ast.Gt():
            return _compared(ast.Lt(), right, left)
        case ast.GtE():
            return _compared(ast.LtE(), right, left)
        case ast.Eq():
            ways = _compared(ast.LtE(), left, right), _compared(ast.LtE(), right, left)
            return _extreme(min, ways)
        case ast.NotEq():
            return _negated(truth(_compared(ast.Eq(), left, right)))
    return MAYBE


def _negated(holds: Interval) -> Interval:
    return Interval(1 - holds.high, 1 - holds.low)


def _extreme(pick: Callable[[float, float], float], spans: Iterable[Span]) -> Span:
    def both(left: Span, right: Span) -> Span:
        return left and right and Interval(pick(left.low, right.low), pick(left.high, right.high))

    return reduce(both, spans)


def _rounded(span: Span, digits: int) -> Span:
    """NumPy rounds an array, and Python a constant. They can differ at a half."""
    return span and hull([*np.round(span, digits), *(round(end, digits) for end in span)])
