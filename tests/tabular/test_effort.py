"""Effort and costs, against sums worked out by hand."""

import numpy as np
import pandas as pd
import pytest

import butfor
from tests.tabular.tables import changed, scoring

SKEWED = pd.DataFrame({"income": [*range(1, 100), 10_000], "savings": range(100)})
HOMES = pd.DataFrame({"home": ["rent", "own", "free"] * 40, "savings": range(120)})


def best(model, data, row, **options):
    return butfor.TabularExplainer(model, data, True).explain(row, **options).counterfactuals[0]


def test_one_outlier_makes_a_raise_cheap_by_range_but_not_by_percentile():
    def model(rows):
        return (rows.income >= 70) | (rows.savings >= 30)

    row = {"income": 20, "savings": 20}
    by_range = best(model, SKEWED, row, prefer="easiest")
    assert by_range.input == {"income": 70, "savings": 20}
    assert by_range.effort == by_range.distance == pytest.approx(50 / 9999 / 2)
    by_percentile = best(model, SKEWED, row, prefer="easiest", effort="percentile")
    assert by_percentile.input == {"income": 20, "savings": 30}
    assert by_percentile.effort == pytest.approx(10 / 99)
    assert by_percentile.distance == pytest.approx(10 / 99 / 2)
    assert changed(best(model, SKEWED, row)) == {"savings"}


def test_the_far_tail_is_not_free():
    options = {"prefer": "easiest", "effort": "percentile"}
    answer = best(lambda rows: rows.income >= 5000, SKEWED, {"income": 99, "savings": 0}, **options)
    assert answer.effort == pytest.approx((5000 - 99) / 9999)


@pytest.mark.parametrize(("dear", "advised"), [("increase", 30), ("decrease", 60)])
def test_a_cost_by_direction_sends_the_answer_the_other_way(dear, advised):
    rules = butfor.Constraints(costs={"savings": {dear: 5}})
    answer = best(
        lambda rows: ~rows.savings.between(31, 59),
        SKEWED,
        {"income": 5, "savings": 45},
        prefer="easiest",
        constraints=rules,
    )
    assert answer.input["savings"] == advised
    assert answer.effort == pytest.approx(15 / 99 / 2)


@pytest.mark.parametrize("prefer", ["balanced", "easiest", "few_changes"])
@pytest.mark.parametrize(("dear", "advised"), [("own", "free"), ("free", "own")])
def test_a_cost_by_transition_chooses_the_level(prefer, dear, advised):
    rules = butfor.Constraints(costs={"home": {"rent": {dear: 3, advised: 1.5}}})
    model = scoring(lambda rows: np.where(rows.home == "rent", -5, 5))
    result = butfor.TabularExplainer(model, HOMES, 1, constraints=rules).explain(
        {"home": "rent", "savings": 3}, prefer=prefer, effort="percentile"
    )
    assert result.counterfactuals[0].input == {"home": advised, "savings": 3}
    assert result.counterfactuals[0].effort == pytest.approx(0.5 * 1.5)


@pytest.mark.parametrize(
    ("costs", "named"),
    [
        ({"home": {"rent": {"owns": 3}}}, "owns"),
        ({"savings": {"up": 3}}, "increase"),
        ({"home": {"increase": 3}}, "home"),
    ],
)
def test_a_cost_that_fits_no_move_is_refused(costs, named):
    with pytest.raises(butfor.InputError, match=named):
        best(
            lambda rows: rows.savings > 9,
            HOMES,
            {"home": "rent", "savings": 3},
            constraints=butfor.Constraints(costs=costs),
        )
