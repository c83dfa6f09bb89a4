import numpy as np
import pandas as pd
import pytest

from butfor._tabular.data.declared import Declared
from butfor._tabular.data.schema import Schema
from butfor._tabular.drafts.formulas import likely_formulas


def accounts(rows=300, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "income": random.lognormal(10.5, 0.5, rows).round(-2),
            "debt": random.lognormal(9, 0.8, rows).round(),
            "rent": random.uniform(300, 2000, rows).round(2),
            "food": random.uniform(100, 700, rows).round(2),
            "term": random.choice([12, 24, 36, 48, 60], rows),
            "cards": random.poisson(2, rows),
            "loans": random.poisson(1, rows),
            "age": random.integers(19, 75, rows),
            "raw a": random.normal(50, 10, rows),
            "raw b": random.normal(50, 10, rows),
        }
    )


def formulas(table):
    schema = Schema(table, table, Declared())
    return {each.column: each.text for each in likely_formulas(schema, schema.encode_frame(table))}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("make", "texts"),
    [
        (lambda t: t.debt / t.income, ["debt / income"]),
        (lambda t: (t.debt / t.income).astype("float32"), ["debt / income"]),
        (lambda t: (t.debt / t.income).round(2), ["round(debt / income, 2)"]),
        (lambda t: (100 * t.debt / t.income).round(), ["round(debt / income * 100)"]),
        (lambda t: (t.income / 12).round(2), ["round(income / 12, 2)"]),
        (lambda t: (t.income / 12).round(-1), ["round(income / 12, -1)"]),
        (lambda t: t.debt // t.term, ["(debt / term) // 1"]),
        (lambda t: t.rent * 12 / t.income, ["rent / income * 12"]),
        (lambda t: (t.debt / t.cards).replace(np.inf, 0), ["debt / cards if cards else 0"]),
        (lambda t: t.debt / t.cards, ["debt / cards"]),
        (lambda t: t.cards + t.loans, ["cards + loans", "loans + cards"]),
        (lambda t: (t.rent + t.food).round(2), ["round(rent + food, 2)", "round(food + rent, 2)"]),
        (lambda t: t["raw a"] + t["raw b"], ["`raw a` + `raw b`", "`raw b` + `raw a`"]),
        (lambda t: 2024 - t.age, ["2024 - age"]),
        (lambda t: t.debt * t.term, ["debt * term", "term * debt"]),
    ],
)
def test_a_column_made_from_others_gets_its_formula(make, texts, order):
    table = accounts()
    found = formulas(table.assign(made=make(table)).iloc[:, ::order])
    assert list(found) == ["made"]
    assert found["made"] in texts


def test_a_formula_may_read_a_derived_column_and_pass_over_gaps_and_codes():
    table = accounts()
    table.loc[:40, "debt"] = np.nan
    table["net"] = table.income - table.debt
    table["share"] = (table.rent / table.net).round(4)
    table.loc[290:, ["rent", "share"]] = [-999, np.nan]
    assert formulas(table) == {"net": "income - debt", "share": "round(rent / net, 4)"}


def test_parts_that_were_rounded_after_the_total_still_add_up():
    table = accounts()[["raw a", "raw b"]].set_axis(["left", "right"], axis=1)
    table = table.assign(both=table.left + table.right).round(1)
    assert (table.both - table.left - table.right).abs().max() > 0.09
    assert formulas(table) == {"both": "round(left + right, 1)"}


def test_one_row_that_breaks_a_formula_rules_it_out():
    table = accounts(3000)
    table = table.assign(ratio=table.debt / table.income, total=table.cards + table.loans)
    table.loc[2999, ["ratio", "total"]] += [0.01, 1]
    assert formulas(table) == {}


@pytest.mark.parametrize("rows", [5, 20, 60, 1000])
def test_unrelated_and_merely_similar_columns_have_no_formula(rows):
    for seed in range(5):
        table, random = accounts(rows, seed), np.random.default_rng(seed)
        table["near"] = table.cards + random.integers(0, 2, rows)
        table["about"] = (table.debt / table.income * random.normal(1, 0.03, rows)).round(3)
        assert formulas(table) == {}
