"""Proofs and regions under formulas and checks, on columns too wide to try every value."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeClassifier

import butfor
from butfor import Constraints
from butfor._core.expressions import Expression
from butfor._core.plain import Interval
from butfor._tabular.search.exact.linked.intervals import enclose

EXACT = {"method": "exact", "prefer": "easiest", "reasons": 0}
LOANS = pd.DataFrame(
    {"income": [30_001, 60_000, 40_000, 40_000], "debt": [0, 30_001, 9999, 10_002]}
)
LOANS["ratio"] = LOANS.debt / LOANS.income
ROW = {"income": 40_000, "debt": 20_000, "ratio": 0.5}
TREE = DecisionTreeClassifier().fit(LOANS.assign(income=0, debt=0), LOANS.ratio < 0.25)
"""It accepts a ratio of up to 0.2500125, which is a debt of 10,000 at this row's income."""
LINE = LinearRegression().fit(LOANS, LOANS.ratio)


@pytest.fixture(params=[(TREE, True), (LINE, (-1, 0.2500125))], ids=["tree", "linear"])
def explainer(request):
    model, target = request.param
    rules = Constraints(derived={"ratio": "debt / income"})
    return butfor.TabularExplainer(model, LOANS, target, constraints=rules)


def test_the_least_change_is_proved_through_a_ratio_and_its_region_is_whole(explainer):
    result = explainer.explain(ROW, **EXACT, regions=True)
    assert result.proof.kind == "optimal"
    assert result.counterfactuals[0].region == {"debt": (0, 10_000)}


def test_a_ratio_and_a_check_that_together_leave_no_way_out_are_proved_to(explainer):
    rules = Constraints(checks=["debt >= 0.8 * old(debt)", "income - debt <= 45_000"])
    assert explainer.explain(ROW, constraints=rules).proof.kind == "impossible"


@pytest.mark.parametrize(
    "source",
    [
        "-a * b + a / b - 2",
        "abs(a) - min(a, b, 1) + max([a, old(b)])",
        "round(a / 3, 1) + round(b)",
        "a if a < b <= 2 or not a else b",
        "a == b and a != 1",
        "(a >= b) + (a > 0) + a % 2 + (a in [1, 2])",
    ],
)
def test_an_interval_holds_every_value_and_is_exact_for_single_numbers(source):
    random, expression = np.random.default_rng(0), Expression(source, old=True)
    for _ in range(60):
        ends = np.sort(random.integers(-3, 4, (2, 2))).astype(float)
        box = {name: Interval(*each) for name, each in zip("ab", ends.tolist(), strict=True)}
        grid = np.meshgrid(*(np.arange(low, high + 0.1, 0.25) for low, high in ends))
        with np.errstate(all="ignore"):
            values = expression(dict(zip("ab", grid, strict=True)), {"b": 1.0})
        if span := enclose(expression.tree, box, {"b": Interval(1.0, 1.0)}):
            assert span.low <= values.min() <= values.max() <= span.high
            assert values.size > 1 or span.low == span.high
        else:
            assert "%" in source or box["b"].low <= 0 <= box["b"].high
