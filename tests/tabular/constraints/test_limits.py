"""Rules that leave few answers, or reach beyond the data, hide none of them."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import butfor
from tests.tabular.tables import PREFERENCES, answers


@pytest.mark.parametrize("prefer", PREFERENCES)
def test_a_pocket_that_no_slope_leads_to_is_found_under_a_cap_on_changes(prefer):
    data = pd.DataFrame(np.random.default_rng(0).integers(0, 40, (400, 3)), columns=list("abc"))
    data = data[(data.a != 23) | (data.b != 31)]

    def model(rows):
        return ((rows.a == 23) & (rows.b == 31)) | (rows.min(axis=1) > 33)

    rules = butfor.Constraints(max_changes=2)
    explainer = butfor.TabularExplainer(model, data, True, constraints=rules)
    result = explainer.explain({"a": 3, "b": 5, "c": 7}, prefer=prefer)
    assert answers(result).to_numpy().tolist() == [[23, 31, 7]]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("below", [1, 2, 30])
@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(5, random_state=0),
        make_pipeline(FunctionTransformer(np.square), RandomForestClassifier(5, random_state=0)),
        lightgbm.LGBMClassifier(n_estimators=30, verbose=-1, n_jobs=1),
    ],
    ids=["forest", "squared", "booster"],
)
def test_a_range_wider_than_a_small_reference_table_is_searched_to_its_end(model, below):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"a": random.integers(0, 100, 2000), "b": random.random(2000)})
    model.fit(table, table.a > 80)
    few, rules = table[table.a < below][:8], butfor.Constraints(ranges={"a": (0, 100)})
    for explained in (model, model.predict_proba):
        explainer = butfor.TabularExplainer(explained, few, 1, constraints=rules)
        assert 81 <= answers(explainer.explain(few[:1], prefer="easiest")).a[0] <= 82
