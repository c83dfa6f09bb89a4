"""A table's model that fails on some changed rows, drops a connection, or is slow."""

import numpy as np
import pandas as pd
import pytest

import butfor

RANDOM = np.random.default_rng(0)
DATA = pd.DataFrame({"income": RANDOM.integers(20, 80, 300), "debt": RANDOM.integers(0, 30, 300)})
DATA = DATA[DATA.income > 2 * DATA.debt].reset_index(drop=True)
ROWS = [{"income": income, "debt": 12} for income in (30, 40, 45)]


def chance(rows):
    return 1 / (1 + np.exp(-(rows.income - rows.debt - 45.5) / 3))


def nan_outside_the_data(rows):
    return chance(rows).where(rows.income > 2 * rows.debt)


def raises_outside_the_data(rows):
    if (rows.income <= 2 * rows.debt).any():
        raise ValueError("the debt is too high")
    return chance(rows)


@pytest.mark.parametrize("method", ["auto", "tcol"])
@pytest.mark.parametrize(
    ("model", "words"), [(nan_outside_the_data, "NaN"), (raises_outside_the_data, "too high")]
)
def test_rows_that_the_model_fails_on_are_left_out_with_a_note(model, words, method):
    explainer, options = butfor.TabularExplainer(model, DATA, 1), {"method": method, "count": 2}
    *results, bad = explainer.explain_many([*ROWS, {"income": 20, "debt": 20}], **options)
    assert bad.status == "failed" and words in bad.reason
    for result in results:
        assert (model(pd.DataFrame([c.input for c in result.counterfactuals])) > 0.5).all()
    assert method == "tcol" or any(words in note for note in results[0].notes)
    assert results[0] == explainer.explain(ROWS[0], **options)


@pytest.mark.parametrize("error", [ConnectionResetError, TimeoutError])
@pytest.mark.parametrize("when", [1, 4, 7])
def test_a_passing_fault_changes_nothing(error, when):
    calls = []

    def model(rows):
        calls.append(rows)
        if len(calls) == when:
            raise error
        return chance(rows)

    result = butfor.TabularExplainer(model, DATA, 1).explain(ROWS[0])
    assert len(calls) > when
    assert result == butfor.TabularExplainer(chance, DATA, 1).explain(ROWS[0])


def test_a_model_that_breaks_for_good_is_not_blamed_on_the_candidates():
    calls = []

    def model(rows):
        calls.append(rows)
        if len(calls) > 6:
            raise RuntimeError("out of memory")
        return chance(rows)

    with pytest.raises(butfor.ModelError, match="out of memory"):
        butfor.TabularExplainer(model, DATA, 1).explain(ROWS[0])


@pytest.mark.parametrize("prefer", ["balanced", "easiest", "similar_cases"])
@pytest.mark.parametrize("limit", [0.5, 2.5])
def test_a_search_ends_at_its_time_limit_with_what_it_has(monkeypatch, prefer, limit):
    calls = []

    def model(rows):
        calls.append(rows)
        return chance(rows)

    explainer = butfor.TabularExplainer(model, DATA, 1)
    whole = explainer.explain(ROWS[0], prefer=prefer, reasons=0)
    monkeypatch.setattr("time.monotonic", lambda: len(calls))  # Each call takes a second.
    result = explainer.explain(ROWS[0], prefer=prefer, time_limit=limit, reasons=0)
    assert (result.ending, result.settings["time_limit"]) == ("time_limit", limit)
    assert result.usage.model_calls <= limit + 4 < whole.usage.model_calls
    assert "time" in (result.reason or " ".join(result.notes))
    assert result.status == "found" or limit < 1
    assert all(c.input["income"] - c.input["debt"] > 45.5 for c in result.counterfactuals)
