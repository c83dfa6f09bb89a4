"""New advice in place of what has lapsed."""

import pandas as pd
import pytest

import butfor

DATA = pd.DataFrame({"income": range(100), "debt": [0, 5, 10, 15] * 25})
ROWS = pd.DataFrame({"income": [30, 40], "debt": [0, 10]}, index=["a-1", "b-2"])


def today(rows):
    return rows.income - rows.debt >= 50


def tomorrow(rows):
    return rows.income - 2 * rows.debt >= 50


def advice(rules, **options):
    explainer = butfor.TabularExplainer(today, DATA, True, constraints=rules)
    return explainer.explain_many(ROWS, prefer="easiest", count=1, **options)


def test_only_lapsed_advice_is_renewed_under_the_saved_rules(tmp_path):
    path = tmp_path / "advice.jsonl"
    advice(
        butfor.Constraints(fixed=["debt"]),
        constraints=butfor.Constraints(steps={"income": 4}),
        out=path,
    )
    table = butfor.recheck(path, tomorrow, data=DATA, renew=True)
    assert table.holds.tolist() == [True, False]
    assert table.renewed[0] is None
    assert table.renewed[1].id == "b-2"
    assert [cf.input for cf in table.renewed[1].counterfactuals] == [{"income": 72, "debt": 10}]


@pytest.mark.parametrize(
    "rules",
    [
        lambda row: butfor.Constraints(fixed=["debt"]),
        butfor.Constraints(checks=[lambda rows: rows.debt == 10]),
    ],
)
def test_rules_that_were_functions_must_be_given_again(rules):
    saved = advice(rules)
    with pytest.raises(butfor.InputError, match="Give the rules again"):
        butfor.recheck(saved, tomorrow, data=DATA, renew=True)
    table = butfor.recheck(saved, tomorrow, data=DATA, renew=True, constraints=rules)
    assert table.renewed[1].counterfactuals[0].input == {"income": 70, "debt": 10}


def test_renewing_needs_the_reference_rows():
    with pytest.raises(butfor.InputError, match="reference rows"):
        butfor.recheck(advice(None), tomorrow, renew=True)
