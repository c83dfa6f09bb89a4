"""Data that spells its levels otherwise than the model's training table did."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skl2onnx
import xgboost
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import butfor

CATEGORIES = ["home", "zip"]
EASIEST = {"prefer": "easiest", "count": 2, "reasons": 0}


def training_table():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "income": random.integers(10, 90, 200),
            "home": random.choice(["Own", "Rent", " With parents"], 200),
            "zip": random.choice([2134, 7030, 60614], 200),
        }
    )
    return table, (table.income + 40 * (table.home == "Own") + 30 * (table.zip == 2134) > 75) * 1


TABLE, LABELS = training_table()


def linear(*steps, columns=CATEGORIES):
    encoder = make_pipeline(*steps, OneHotEncoder(handle_unknown="ignore"))
    encoded = make_column_transformer((encoder, columns), remainder="passthrough")
    return make_pipeline(encoded, LogisticRegression(max_iter=500))


def fitted(family, table):
    categories, small = table.astype(dict.fromkeys(CATEGORIES, "category")), {"n_estimators": 8}
    if family == "xgboost":
        return xgboost.XGBClassifier(**small, enable_categorical=True).fit(categories, LABELS)
    if family == "lightgbm":
        options = {"verbose": -1, "min_data_per_group": 5, "cat_smooth": 1, "n_jobs": 1}
        return lightgbm.LGBMClassifier(**small, **options).fit(categories, LABELS)
    if family == "histogram":
        return HistGradientBoostingClassifier(max_iter=8, random_state=0).fit(categories, LABELS)
    if family == "catboost":
        quiet = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
        model = catboost.CatBoostClassifier(20, depth=3, cat_features=CATEGORIES, **quiet)
        return model.fit(table, LABELS)
    if family == "calibrated":
        return CalibratedClassifierCV(linear(), cv=2).fit(table, LABELS)
    return linear().fit(table, LABELS)


def exported(table):
    """As a spreadsheet has it: trimmed, partly in capitals, and with whole zip codes."""
    home = table.home.str.strip()
    return table.assign(
        home=home.mask(table.index % 3 > 0, home.str.upper()), zip=table.zip.map("{:05}".format)
    )


def outcomes(model, data, **options):
    results = butfor.TabularExplainer(model, data, 1, **options).explain_many(data[:6], **EASIEST)
    assert any(result.counterfactuals for result in results)
    return results, [
        (result.score, [(cf.input["income"], cf.score) for cf in result.counterfactuals])
        for result in results
    ]


@pytest.mark.parametrize(
    "family", ["linear", "calibrated", "histogram", "xgboost", "lightgbm", "catboost"]
)
def test_data_in_another_spelling_gets_the_verdicts_of_the_models_own(family):
    model = fitted(family, TABLE)
    results, found = outcomes(model, exported(TABLE))
    assert found == outcomes(model, TABLE)[1]
    assert [result.original["home"] for result in results] == TABLE.home[:6].tolist()
    assert any("'OWN' as 'Own'" in note for note in results[0].notes)
    assert butfor.recheck(results, model, data=exported(TABLE)).holds.all()


@pytest.mark.parametrize("family", ["linear", "xgboost", "lightgbm", "catboost"])
def test_codes_that_lost_their_zeros_get_them_back(family):
    padded = TABLE.assign(zip=exported(TABLE).zip)
    model = fitted(family, padded)
    assert outcomes(model, TABLE)[1] == outcomes(model, padded)[1]


@pytest.mark.parametrize(
    ("family", "known", "given"),
    [
        ("linear", [True, False], ["Yes", "No"]),
        ("linear", ["$10", "2.50"], [10.0, 2.5]),
        ("xgboost", ["5%", "10%"], [5, 10]),
        ("catboost", ["true", "false"], [True, False]),
        ("catboost", [1, 2], [1.0, 2.0]),
    ],
)
def test_levels_that_a_file_gives_another_type_are_the_models_own(family, known, given):
    own, read = (TABLE.assign(home=np.where(TABLE.home == "Own", *two)) for two in (known, given))
    model = fitted(family, own)
    assert outcomes(model, read)[1] == outcomes(model, own)[1]


def test_f_beside_m_is_not_read_as_false():
    own, read = (TABLE.assign(home=np.where(TABLE.home == "Own", *two)) for two in ("10", "FM"))
    results, _ = outcomes(fitted("linear", own), read)
    assert [result.original["home"] for result in results] == read.home[:6].tolist()
    assert any("not fitted on" in note and "'F'" in note for note in results[0].notes)


def test_catboost_names_a_column_of_unknown_levels_or_missing_values():
    model = fitted("catboost", TABLE)
    results, _ = outcomes(model, TABLE.assign(home=TABLE.home.str[:2]))
    assert any("not fitted on" in note and "home ('" in note for note in results[0].notes)
    with pytest.raises(butfor.ModelError, match="no missing value in the category 'home'"):
        butfor.TabularExplainer(model, TABLE.assign(home=TABLE.home.shift()), 1)


def test_a_booster_without_names_refuses_too_few_columns():
    numbers = TABLE[["income", "zip"]]
    booster = xgboost.XGBClassifier(n_estimators=2).fit(numbers.to_numpy(), LABELS).get_booster()
    with pytest.raises(butfor.ModelError, match="takes 2 columns, and the data has 1"):
        butfor.TabularExplainer(booster, numbers[["zip"]], 1)


def test_an_onnx_graph_gives_its_levels_too():
    table = TABLE[["income", "home"]].astype({"income": "float32", "home": object})
    model = linear(columns=["home"]).fit(table, LABELS)
    graph = skl2onnx.to_onnx(model, table[:1], target_opset=17)
    results, _ = outcomes(graph, table.assign(home=exported(TABLE).home))
    scores = [result.score for result in results]
    assert scores == pytest.approx(model.predict_proba(table[:6])[:, 1], abs=1e-4)


def test_rules_and_glossaries_may_keep_the_datas_spelling():
    rules = butfor.Constraints(fixed=["income", "home"], allowed={"zip": ["02134"]})
    words = {"columns": {"zip": {"levels": {"02134": "Allston"}}}}
    explainer = butfor.TabularExplainer(
        fitted("linear", TABLE), exported(TABLE), 1, constraints=rules, glossary=words
    )
    result = explainer.explain({"income": 65, "home": "RENT", "zip": "07030"}, **EASIEST)
    assert result.counterfactuals[0].input == {"income": 65, "home": "Rent", "zip": 2134}
    assert "to Allston" in str(result)


def test_a_word_that_pandas_read_as_missing_for_the_model_is_missing():
    table = TABLE.assign(home=TABLE.home.mask(TABLE.home == "Own")).drop(columns="zip")
    imputer = SimpleImputer(strategy="constant", fill_value="unknown")
    model = linear(imputer, columns=["home"]).fit(table, LABELS)
    results, _ = outcomes(model, table.fillna("NA"))
    assert [r.score for r in results] == pytest.approx(model.predict_proba(table[:6])[:, 1])
    assert any("'NA' as a missing value" in note for note in results[0].notes)


def test_a_level_that_the_model_never_saw_is_named():
    data = TABLE.assign(home=TABLE.home.mask(TABLE.index == 50, "Boat"))
    results, _ = outcomes(fitted("linear", TABLE), data)
    assert any("not fitted on" in note and "home ('Boat')" in note for note in results[0].notes)


def test_levels_stay_as_they_are_for_a_model_that_knows_them_or_cleans_them_itself():
    table = TABLE.drop(columns="zip").assign(home=exported(TABLE).home)
    lower = FunctionTransformer(lambda rows: rows.map(str.lower))
    for model in (linear(columns=["home"]), linear(lower, columns=["home"])):
        results, _ = outcomes(model.fit(table, LABELS), table)
        assert [result.original["home"] for result in results] == table.home[:6].tolist()
        assert any("as it stands" in note for note in results[0].notes)
