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


def test_renewed_advice_keeps_the_runs_words_and_says_which_it_lacks():
    data = DATA.assign(home=["R", "O", "O", "M", "R"] * 20)
    rows = pd.DataFrame({"income": [30, 20, 90], "debt": [15, 0, 0], "home": ["R", "R", "O"]})
    words = {
        "income": {"reason_code": "I1", "reason": {"too_low": "You earn too little"}},
        "home": {"reason_code": "H1", "levels": {"R": "rented", "O": "owned", "M": "mortgaged"}},
    }
    glossary = {"columns": words}
    explainer = butfor.TabularExplainer(today, data, True, glossary=glossary)
    saved = explainer.explain_many(rows, prefer="easiest")

    def renewed(home, **options):
        def model(rows):
            return rows.income + 60 * (rows.home == home) >= 85

        return butfor.recheck(saved, model, data=data, renew=True, **options).renewed[0]

    result = renewed("O")
    coded = {reason.feature: (reason.code, reason.text) for reason in result.reasons}
    assert coded == {"income": ("I1", "You earn too little"), "home": (None, None)}
    assert "from rented to owned" in str(result)  # Only the third row had that level.
    assert "no words for home as a reason. Give" in result.notes[-1]
    assert "home = M" in renewed("M").notes[-1]
    whole = renewed("M", glossary=glossary)
    assert "[H1] home: rented" in str(whole)
    assert "no words" not in str(whole)
