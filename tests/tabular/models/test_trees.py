"""The fast path must equal the user's model, and find its true optimum."""

import itertools

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler, TargetEncoder
from sklearn.tree import DecisionTreeClassifier

import butfor
from tests.tabular.tables import answers, loans, pipeline

DATA, LABELS = loans(500)
DATA = DATA.assign(debt=DATA.debt.mask(DATA.age % 9 == 0))
NATIVE = DATA.astype({"housing": "category", "job": "category"})
GOOD, GRADE = (LABELS == "good") * 1, (LABELS == "good") * (1 + DATA.insured)
FILL = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
SMALL = {"n_estimators": 12, "random_state": 0}
XGB = SMALL | {"n_jobs": 1, "enable_categorical": True}
LGBM = SMALL | {"n_jobs": 1, "verbose": -1, "min_data_per_group": 5}
UNSHUFFLED = {"cv": KFold(5)} if TargetEncoder().shuffle == "deprecated" else {"shuffle": False}


def encoded(encoder, estimator):
    return make_pipeline(
        make_column_transformer((encoder, ["housing", "job"]), remainder=FILL), estimator
    )


CASES = {
    "forest": (pipeline(ensemble.RandomForestClassifier(**SMALL)), DATA, GOOD, 1),
    "scaled": (
        pipeline(ensemble.ExtraTreesClassifier(**SMALL), FILL, drop="first"),
        DATA,
        GRADE,
        2,
    ),
    "ordinal": (
        encoded(OrdinalEncoder(), ensemble.GradientBoostingClassifier(**SMALL)),
        DATA,
        GRADE,
        2,
    ),
    "target": (
        encoded(TargetEncoder(**UNSHUFFLED), ensemble.RandomForestClassifier(**SMALL)),
        DATA,
        GOOD,
        1,
    ),
    "histogram": (
        ensemble.HistGradientBoostingClassifier(
            max_iter=12, categorical_features="from_dtype", random_state=0
        ),
        NATIVE,
        GOOD,
        1,
    ),
    "xgboost": (xgboost.XGBClassifier(**XGB, max_cat_to_onehot=1), NATIVE, GOOD, 1),
    "xgboost classes": (pipeline(xgboost.XGBClassifier(**XGB), FILL), DATA, GRADE, 2),
    "xgboost regressor": (xgboost.XGBRegressor(**XGB), NATIVE, GRADE, (1, 3)),
    "lightgbm": (lightgbm.LGBMClassifier(**LGBM), NATIVE, GRADE, 2),
    "lightgbm poisson": (
        lightgbm.LGBMRegressor(**LGBM, objective="poisson"),
        NATIVE,
        GRADE,
        (0.8, 3),
    ),
    "regressor": (pipeline(ensemble.RandomForestRegressor(**SMALL)), DATA, GRADE, (1, 3)),
}


@pytest.mark.parametrize("case", CASES)
def test_the_trees_give_the_models_outputs_and_the_model_is_called_once(case):
    estimator, data, labels, target = CASES[case]
    model = estimator.fit(data, labels)
    outputs = getattr(model, "predict_proba", model.predict)
    explainer = butfor.TabularExplainer(model, data, target)
    schema, forest = explainer._reference.schema, explainer._reference.forest
    mixed = data.apply(lambda c: c.sample(frac=1, random_state=len(c.name)).array).astype(
        data.dtypes
    )
    points = schema.encode_frame(mixed)
    np.testing.assert_allclose(forest.outputs(points).squeeze(), outputs(mixed), atol=1e-5)

    point, feature = np.repeat(np.arange(9), 7), np.tile(np.arange(7), 9)
    values = np.sort(
        points[np.random.default_rng(0).integers(500, size=(63, 11)), feature[:, None]]
    )
    swept = np.repeat(points[point], 11, axis=0)
    swept[np.arange(len(swept)), np.repeat(feature, 11)] = values.ravel()
    real = ~np.isnan(values.ravel())
    np.testing.assert_allclose(
        forest.sweep(points[:9], point, feature, values)[real],
        forest.outputs(swept)[real],
        atol=1e-9,
    )
    for result in explainer.explain_many(data[labels == 0][:4], prefer="easiest"):
        assert (result.status, result.usage.model_calls) == ("found", 1)


@pytest.mark.parametrize("width", [3, 17, 62])
def test_a_sweep_of_many_points_levels_and_classes_gives_the_models_outputs(width):
    random = np.random.default_rng(0)
    data = pd.DataFrame({"town": random.integers(40, size=600), "x": random.random(600)})
    labels = (data.town % 3 + data.x * 4).astype(int)
    data["town"] = data.town.astype(str)
    columns = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    model = make_pipeline(columns, ensemble.RandomForestClassifier(3, random_state=0))
    reference = butfor.TabularExplainer(model.fit(data, labels), data, 1)._reference
    points, towns = reference.points[:300], np.arange(-(-40 // width) * width, dtype=float)
    towns = np.where(towns < 40, towns, np.nan).reshape(-1, width)
    lines = np.vstack([towns, np.linspace(0, 1, width)])
    point, line = np.nonzero(random.random((len(points), len(lines))) < 0.5)
    feature, values = (line == len(towns)) * 1, lines[line]
    scan, slot = np.nonzero(~np.isnan(values))
    swept = points[point[scan]]
    swept[np.arange(len(scan)), feature[scan]] = values[scan, slot]
    outputs = reference.forest.sweep(points, point, feature, values)[scan * width + slot]
    expected = model.predict_proba(reference.schema.frame(swept, [], scan * 0))
    np.testing.assert_allclose(outputs, expected, atol=1e-9)


def test_preprocessing_that_mixes_columns_takes_the_general_path():
    data = DATA[["income", "amount", "age"]]
    model = make_pipeline(StandardScaler(), PCA(), ensemble.RandomForestClassifier(**SMALL))
    model.fit(data, GOOD)
    result = butfor.TabularExplainer(model, data, 1).explain(data[model.predict(data) == 0][:1])
    assert result.usage.model_calls > 1
    assert (model.predict(answers(result)) == 1).all()


def test_where_the_model_disputes_its_trees_the_model_wins():
    data = DATA[["income", "amount", "age"]]
    model = ensemble.RandomForestClassifier(**SMALL).fit(data, GOOD)
    explainer = butfor.TabularExplainer(model, data, 1)
    row = data[model.predict(data) == 0][:1]
    before = explainer.explain(row, prefer="easiest")
    model.fit(data, (data.income > 70_000) * 1)
    assert not model.predict(answers(before)).all()
    assert model.predict(answers(explainer.explain(row, prefer="easiest"))).all()


@pytest.mark.parametrize("seed", range(3))
def test_easiest_equals_the_optimum_found_by_enumeration(seed):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.integers(0, 13, (500, 4)), columns=list("abcd"))
    labels = np.sin(data.a / 2) + np.cos(data.b * data.c / 25) + random.normal(0, 0.5, 500) > 0.9
    model = ensemble.RandomForestClassifier(20, max_depth=5, random_state=0).fit(data, labels)
    grid = pd.DataFrame(itertools.product(range(13), repeat=4), columns=data.columns)
    accepted = grid[model.predict_proba(grid)[:, 1] > 0.5].to_numpy()
    rows = data[~model.predict(data)][:15]
    results = butfor.TabularExplainer(model, data, True).explain_many(rows, prefer="easiest")
    least = np.abs(rows.to_numpy()[:, None] - accepted).sum(axis=2).min(axis=1) / 12 / 4
    assert [result.counterfactuals[0].distance for result in results] == pytest.approx(least)


def test_predict_breaks_a_tie_and_only_the_tied_row_pays_for_it():
    data = pd.DataFrame({"x": [0, 0, 1, 1, 2, 2, 3, 3] * 5})
    model = DecisionTreeClassifier().fit(data, [0, 0, 0, 1, 1, 1, 1, 1] * 5)
    tied, other = butfor.TabularExplainer(model, data, 0).explain_many([{"x": 1}, {"x": 0}])
    assert (tied.score, tied.status, tied.usage.model_calls) == (0.5, "nothing_to_explain", 2)
    assert other.usage.model_calls == 1
