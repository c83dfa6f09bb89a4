"""The expression language of checks, derived values and templates.

An expression is interpreted, never run as code, because rules files come from other people. Each
name stands for one value, or for an array with a value for each of many rows.
"""

import ast
import copy
import keyword
import operator
import re
from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any

import numpy as np

from butfor._core.errors import InputError

_LONGEST = 2000
_DEEPEST = 200
"""Python's own limit for brackets. Each level takes a few of its 1,000 frames."""

_MOST_BITS = 1024
"""No float is larger. Formulas that build on each other would square a whole number without end."""

_MOST_DIGITS = 400
"""No float has digits this far out, and Python rounds an integer by raising 10 to that power."""

_TEXT_OR_BACKTICKS = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`([^`]+)`""")
_SLIPS = {
    "[\u00a0\u202f]": "It holds a no-break space: type a plain one.",
    "[“”„‘’]": "Type straight quotes in place of the curly ones.",
    "[≤≥≠]|<>|=[<>]": "Write comparisons as <=, >= and !=.",
    "(?<![<>!=])=(?!=)": "Write == to compare.",
    r"\b(AND|OR|NOT|IN)\b|&&|\|\|": "Write and, or, not and in, in lower case.",
}
"""How people who know spreadsheets, SQL or a word processor write an expression."""


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray)


def _truth(value: Any) -> Any:
    return value.astype(bool) if _is_array(value) else bool(value)


def _not(value: Any) -> Any:
    return _truth(value) ^ True


def _number(value: Any) -> Any:
    if _is_array(value):
        return np.asarray(value, float)
    if not isinstance(value, int | float):
        raise TypeError("arithmetic needs numbers")
    if isinstance(value, int) and value.bit_length() > _MOST_BITS:
        raise OverflowError("a number is too large")
    return value


def _is_in(item: Any, items: Any) -> Any:
    if isinstance(items, list | tuple):
        return reduce(operator.or_, (item == other for other in items), False)
    if _is_array(items):
        return np.vectorize(operator.contains, [bool])(items, item)
    # `level in ("own")` lacks only the comma that would make a list.
    return item == items if _is_array(item) else item in items


def _extreme(of_values: Callable[..., Any], of_arrays: np.ufunc, *arguments: Any) -> Any:
    values = arguments[0] if len(arguments) == 1 else arguments
    if _is_array(values):
        raise TypeError(f"{of_values.__name__} needs two or more values")
    return reduce(of_arrays, values) if any(map(_is_array, values)) else of_values(values)


def _round(value: Any, digits: Any = None) -> Any:
    if digits is not None and abs(digits) > _MOST_DIGITS:
        raise ValueError(f"round takes at most {_MOST_DIGITS} digits")
    return np.round(_number(value), digits or 0) if _is_array(value) else round(value, digits)


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.USub: operator.neg,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.In: _is_in,
    ast.NotIn: lambda item, items: _not(_is_in(item, items)),
    ast.And: operator.and_,
    ast.Or: operator.or_,
    ast.Not: _not,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "len": lambda value: np.vectorize(len, [float])(value) if _is_array(value) else len(value),
    "max": partial(_extreme, max, np.maximum),
    "min": partial(_extreme, min, np.minimum),
    "round": _round,
}
_NODES = (
    *(ast.Constant, ast.Name, ast.Load, ast.List, ast.Tuple, ast.IfExp),
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.BoolOp, *_OPERATORS),
)


class Expression:
    """Text such as `debt <= 3 * income`. A name that holds spaces goes in backticks.

    With `old`, it may also hold `old(name)`: the value before the change.
    """

    def __init__(self, source: str, *, old: bool = False) -> None:
        self.source = source
        if len(source) > _LONGEST:
            raise self._unreadable(f"It is over the limit of {_LONGEST:,} characters.")
        quoted: dict[str, str] = {}

        def alias(match: re.Match[str]) -> str:
            if match[1] is None:
                return match[0]
            quoted[name := f"_quoted_{len(quoted)}"] = match[1]
            return name

        try:
            self.tree = ast.parse(_TEXT_OR_BACKTICKS.sub(alias, source.strip()), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise self._unreadable(_likely_slip(source)) from error
        if _depth(self.tree) > _DEEPEST:
            raise self._unreadable(
                f"It is over the limit of {_DEEPEST} levels. Group a long sum with brackets."
            )
        nodes = list(ast.walk(self.tree))
        if not all(_is_allowed(node) or (old and _is_old(node)) for node in nodes):
            raise self._unreadable(
                "It may use only names, numbers, quoted text, + - * / // %, comparisons, in, and, "
                f"or, not, if-else, {', '.join(_FUNCTIONS)}{', old(name)' * old}."
            )
        called = [node.func for node in nodes if isinstance(node, ast.Call)]
        variables = [node for node in nodes if isinstance(node, ast.Name) and node not in called]
        for node in variables:
            node.id = quoted.get(node.id, node.id)
        self.names = [node.id for node in variables]
        earlier = [node.args[0] for node in nodes if isinstance(node, ast.Call) and _is_old(node)]
        self.current_names = [node.id for node in variables if node not in earlier]
        self.reads_old = bool(earlier)

    def _unreadable(self, cause: str) -> InputError:
        return InputError(f"Cannot read the expression {self.source[:100]!r}. {cause}")

    def __call__(self, values: Mapping[str, Any], old: Mapping[str, Any] | None = None) -> Any:
        """The value. Over arrays, dividing by zero gives infinity or NaN in place of an error."""
        return _evaluate(self.tree, values, old or {})

    def rewritten(
        self,
        name: Callable[[str], str] = str,
        spellings: Callable[[str, Any], list[Any]] = lambda name, value: [value],
    ) -> str:
        """The source with other names, and with each value that a name is tested for replaced.

        `spellings` gives the values to test for in its place. Where nothing changes, neither does
        the text.
        """
        tree = copy.deepcopy(self.tree)
        nodes = list(ast.walk(tree))
        called = [node.func for node in nodes if isinstance(node, ast.Call)]
        variables = [node for node in nodes if isinstance(node, ast.Name) and node not in called]
        for node in variables:
            node.id = name(node.id)
        for comparison in nodes:
            _respell(comparison, spellings)
        if ast.dump(tree) == ast.dump(self.tree):
            return self.source
        for node in variables:
            node.id = written(node.id)
        return ast.unparse(tree)


def written(name: str) -> str:
    """A name as an expression holds it."""
    is_plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
    return name if is_plain else f"`{name}`"


def _respell(node: ast.AST, spellings: Callable[[str, Any], list[Any]]) -> None:
    match node:
        case ast.Compare(
            ast.Name() as name, [ast.Eq() | ast.NotEq() | ast.In() | ast.NotIn()], [to]
        ) | ast.Compare(ast.Constant() as to, [ast.Eq() | ast.NotEq()], [ast.Name() as name]):
            items = to.elts if isinstance(to, ast.List | ast.Tuple) else [to]
            given = [item.value for item in items if isinstance(item, ast.Constant)]
            values = [each for value in given for each in spellings(name.id, value)]
            if len(given) == len(items) and values != given:
                node.ops = [ast.In() if isinstance(node.ops[0], ast.Eq | ast.In) else ast.NotIn()]
                node.left, node.comparators = name, [ast.List(list(map(ast.Constant, values)))]


def _is_old(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Name("old"), [ast.Name()], []):
            return True
    return False


def _likely_slip(source: str) -> str:
    bare = _TEXT_OR_BACKTICKS.sub("x", source)
    slips = (way_out for pattern, way_out in _SLIPS.items() if re.search(pattern, bare))
    return next(slips, "Put a name that holds spaces in backticks.")


def _depth(tree: ast.AST) -> int:
    level, depth = [tree], 0
    while level := [child for node in level for child in ast.iter_child_nodes(node)]:
        depth += 1
    return depth


def _is_allowed(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return isinstance(node.func, ast.Name) and node.func.id in _FUNCTIONS
    return isinstance(node, _NODES)


def _evaluate(node: ast.expr, values: Mapping[str, Any], old: Mapping[str, Any]) -> Any:
    def value(child: ast.expr) -> Any:
        return _evaluate(child, values, old)

    match node:
        case ast.Name(name):
            return values[name]
        case ast.List(items) | ast.Tuple(items):
            return [value(item) for item in items]
        case ast.UnaryOp(sign, operand):
            return _OPERATORS[type(sign)](value(operand))
        case ast.BinOp(left, sign, right):
            return _OPERATORS[type(sign)](_number(value(left)), _number(value(right)))
        case ast.BoolOp(word, operands):
            result = undecided = isinstance(word, ast.And)
            for operand in operands:
                # A single value that decides spares the rest, as in `n > 0 and total / n < 5`.
                if _is_array(result) or result == undecided:
                    result = _OPERATORS[type(word)](result, _truth(value(operand)))
            return result
        case ast.Compare(first, signs, rest):
            terms = [value(term) for term in (first, *rest)]
            links = (_OPERATORS[type(sign)](*terms[i : i + 2]) for i, sign in enumerate(signs))
            return reduce(operator.and_, links)
        case ast.IfExp(test, then, otherwise):
            if _is_array(holds := _truth(value(test))):
                return np.where(holds, value(then), value(otherwise))
            return value(then if holds else otherwise)
        case ast.Call(ast.Name("old"), [ast.Name(name)]):
            return old[name]
        case ast.Call(ast.Name(name), arguments):
            return _FUNCTIONS[name](*map(value, arguments))
        case _:
            return ast.literal_eval(node)
