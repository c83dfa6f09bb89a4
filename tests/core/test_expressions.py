"""One expression means the same for a single row as for arrays of rows."""

import numpy as np
import pytest

from butfor import InputError
from butfor._core.expressions import Expression

ROWS = [
    {"a": 7, "b": 2, "job": "cook", "net pay": 1250},
    {"a": -3, "b": 4, "job": "head cook", "net pay": 990},
]
MEANINGS = {
    "a + b * 2 - 1": [10, 4],
    "a / b": [3.5, -0.75],
    "a // b + a % b": [4, 0],
    "-a": [-7, 3],
    "0 < b < a": [True, False],
    "a > 0 and b > 3 or job == 'head cook'": [False, True],
    "not a > 0": [False, True],
    "job in ['cook', 'nurse']": [True, False],
    "b not in (1, 2)": [False, True],
    "a in [b + 5, 0]": [True, False],
    "'head' in job": [False, True],
    "job != 'a`b`c'": [True, True],
    "`net pay` >= 1000": [True, False],
    "abs(a) + len(job)": [11, 12],
    "max(a, b, 5) - min([a, b])": [5, 8],
    "round(`net pay` / 7, 1) + round(a / b)": [182.6, 140.4],
    "a if a > b else b": [7, 4],
}


@pytest.mark.parametrize(("source", "expected"), MEANINGS.items())
def test_rows_and_arrays_give_the_same_values(source, expected):
    columns = {name: np.array([row[name] for row in ROWS]) for name in ROWS[0]}
    assert [Expression(source)(row) for row in ROWS] == pytest.approx(expected)
    assert Expression(source)(columns).tolist() == pytest.approx(expected)


def test_a_condition_guards_what_follows_it():
    for source in ("n == 0 or 1 / n > 2", "1 / n > 2 if n else True", "not (n and 1 / n)"):
        assert Expression(source)({"n": 0}) is True


def test_a_column_is_in_a_bare_text_only_if_it_equals_it():
    levels = np.array(["1", "10"], object)
    assert Expression('level in ("10")')({"level": levels}).tolist() == [False, True]


def test_names_leave_out_functions():
    assert Expression("max(`a b`, min) > 1").names == ["a b", "min"]


@pytest.mark.parametrize(
    "source", ["a.b", "a[0]", "2 ** a", "open('f')", "lambda: 1", "a b", "", "1+" * 1001 + "1"]
)
def test_anything_else_is_refused(source):
    with pytest.raises(InputError, match="Cannot read the expression"):
        Expression(source)


@pytest.mark.parametrize("source", ["round(a, -999999999)", "'x' * 999999999", "[a] * a"])
def test_nothing_grows_without_bound(source):
    with pytest.raises((TypeError, ValueError)):
        Expression(source)({"a": 999999999})


@pytest.mark.parametrize("source", ["-" * 1500 + "a", "+".join("a" * 900), "9**9**9", "1 << a"])
def test_an_expression_too_deep_or_explosive_is_refused_unrun(source):
    with pytest.raises(InputError, match="Cannot read the expression"):
        Expression(source)


def test_the_deepest_expression_works():
    assert Expression(Expression("+".join("a" * 200)).rewritten(str.upper))({"A": 2}) == 400


def test_formulas_cannot_square_a_number_without_end():
    square, value = Expression("a * a"), 9
    with pytest.raises(OverflowError):
        for _ in range(12):
            value = square({"a": value})


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("a\u00a0> 1", "no-break space"),
        ("job == “cook”", "straight quotes"),
        ("a ≥ 1", "Write comparisons"),
        ("job = 'cook'", "Write =="),
        ("a > 1 AND b > 1", "lower case"),
        ("net pay != 'a = b'", "backticks"),
    ],
)
def test_a_slip_of_typing_is_named(source, words):
    with pytest.raises(InputError, match=words):
        Expression(source)
