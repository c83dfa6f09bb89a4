"""Over random tables, rules and column orders, each booster's own verdicts are kept."""

import catboost
import lightgbm
import numpy as np
import pytest
import xgboost

import butfor
from tests.tabular.tables import PREFERENCES, answers
from tests.tabular.test_random_tables import obeys, random_rules, random_table


def fitted(family, table, labels):
    """The booster, on its own kind of categories, and its `predict`."""
    texts = list(table.select_dtypes(exclude="number"))
    if family == 0:
        options = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
        model = catboost.CatBoostClassifier(10, cat_features=texts, **options).fit(table, labels)
        return model, model.predict
    dtypes = table.astype(dict.fromkeys(texts, "category")).dtypes
    if family == 1:
        model = xgboost.XGBClassifier(n_estimators=10, n_jobs=1, enable_categorical=True)
    else:
        model = lightgbm.LGBMClassifier(n_estimators=10, n_jobs=1, verbose=-1, min_data_per_group=5)
    return model.fit(table.astype(dtypes), labels), lambda rows: model.predict(rows.astype(dtypes))


@pytest.mark.parametrize("seed", range(9))
def test_no_answer_is_invalid_or_breaks_a_rule(seed):
    random = np.random.default_rng(seed)
    table, labels = random_table(random)
    rules = random_rules(random, table)
    model, predict = fitted(seed % 3, table, labels)
    shuffled = table[random.permutation(table.columns)]
    explainer = butfor.TabularExplainer(model, shuffled, constraints=rules)
    assert explainer._reference.forest.is_exact
    results = explainer.explain_many(shuffled[:8], prefer=PREFERENCES[seed % 5])
    for own, result in zip(predict(table[:8]), results, strict=True):
        assert result.outcome == own
        if result.status != "none_found":
            assert (predict(answers(result, table)) != own).all()
            assert all(obeys(rules, result.original, cf.input) for cf in result.counterfactuals)
