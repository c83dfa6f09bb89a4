"""Every family, from memory and from a file, against its own library's `predict`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import catboost
import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import skl2onnx
import skops.io
import torch
import xgboost
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import butfor
from tests.tabular.tables import loans

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")

LOANS, RISK = loans(300)
# Nothing in the name or the values of `tier` says that it is a category. Only the models know.
TIER = np.random.default_rng(0).choice([1, 2, 4, 7], len(LOANS))
MIXED = LOANS[["income", "housing", "amount"]].assign(tier=TIER, **{"own debt": LOANS.debt})
CODED = MIXED.drop(columns="housing")
NUMBERS = CODED.drop(columns="tier")
GOOD = ((RISK == "good") & (TIER != 4) | (TIER == 2)) * 1
WORDS = GOOD.map({0: "bad", 1: "good"})
ONE_THREAD = {"n_estimators": 10, "n_jobs": 1}
LGBM = {"verbose": -1, "min_data_per_group": 5, "cat_smooth": 1}
CATBOOST = {"iterations": 20, "verbose": 0, "thread_count": 1, "allow_writing_files": False}


@dataclass(frozen=True)
class Case:
    model: Any
    data: pd.DataFrame
    """As a text file holds it: no pandas categories."""
    predict: Callable[[pd.DataFrame], Any]
    """The library's own labels."""
    save: Callable[[str], Any]
    target: Any = 1
    is_fast: bool = True
    has_names: bool = True
    flags: tuple[str, ...] = ()


def of_skops(model, data=MIXED, labels=WORDS, target="good", **options):
    model.fit(data, labels)
    return Case(model, data, model.predict, lambda to: skops.io.dump(model, to), target, **options)


def encoded(*rest):
    columns = make_column_transformer(
        (OneHotEncoder(), ["housing", "tier"]), (StandardScaler(), ["income", "amount", "own debt"])
    )
    return make_pipeline(columns, *rest)


def trees():
    return ensemble.RandomForestClassifier(10, random_state=0)


def as_categories(rows, tier="int64"):
    """With levels out of their sorted order, which a file of the data does not keep."""
    housing = pd.CategoricalDtype(["rent", "free", "own"])
    tiers = pd.CategoricalDtype(np.array([7, 1, 4, 2], tier)) if tier else int
    return rows.astype({"housing": housing, "tier": tiers})


def scikit_search():
    return of_skops(GridSearchCV(encoded(SelectKBest(k=9), trees()), {}, cv=2, scoring="f1_macro"))


def scikit_histogram():
    model = ensemble.HistGradientBoostingClassifier(max_iter=10, categorical_features=["tier"])
    return of_skops(model, CODED)


def scikit_calibrated():
    return of_skops(CalibratedClassifierCV(encoded(LogisticRegression()), cv=2), is_fast=False)


def scikit_voting():
    numbers = make_column_transformer((StandardScaler(), make_column_selector(dtype_include=float)))
    members = [("a", encoded(LogisticRegression())), ("b", make_pipeline(numbers, trees()))]
    return of_skops(ensemble.VotingClassifier(members, voting="soft"), is_fast=False)


def scikit_outliers():
    model = ensemble.IsolationForest(n_estimators=10, contamination=0.1, random_state=0)
    return of_skops(model, NUMBERS, None, 1, is_fast=False)


def of_xgboost(data, typed=lambda rows: rows, flags=(), **options):
    model = xgboost.XGBClassifier(**ONE_THREAD, enable_categorical=True, **options)
    model.fit(typed(data), GOOD)
    return Case(
        model,
        data,
        lambda rows: model.predict_proba(typed(rows)).argmax(axis=1),
        model.save_model,
        flags=flags,
    )


def xgboost_int32_categories():
    return of_xgboost(MIXED, lambda rows: as_categories(rows, "int32"))


def xgboost_integer_codes():
    return of_xgboost(CODED, feature_types=["q", "q", "c", "q"])


def xgboost_two_class_softprob():
    return of_xgboost(NUMBERS, objective="multi:softprob", num_class=2)


def xgboost_dart():
    return of_xgboost(NUMBERS, booster="dart", rate_drop=0.3)


def xgboost_missing_code():
    data = NUMBERS.assign(amount=NUMBERS.amount.mask(TIER == 4, -999))
    return of_xgboost(data, missing=-999, flags=("--missing", "-999"))


def xgboost_booster():
    def matrix(rows, labels=None):
        return xgboost.DMatrix(as_categories(rows), labels, enable_categorical=True)

    model = xgboost.train({"objective": "binary:logistic", "nthread": 1}, matrix(MIXED, GOOD), 10)
    return Case(model, MIXED, lambda rows: model.predict(matrix(rows)) > 0.5, model.save_model)


def of_lightgbm(typed, categories="auto", **options):
    model = lightgbm.LGBMClassifier(**ONE_THREAD, **LGBM, **options)
    model.fit(typed(MIXED), GOOD, categorical_feature=categories)
    return Case(model, MIXED, lambda rows: model.predict(typed(rows)), model.booster_.save_model)


def lightgbm_mixed_categories():
    return of_lightgbm(lambda rows: as_categories(rows, None), ["housing", "tier"])


def lightgbm_random_forest():
    return of_lightgbm(as_categories, boosting_type="rf", subsample=0.7, subsample_freq=1)


def lightgbm_booster():
    rows = lightgbm.Dataset(as_categories(MIXED), GOOD)
    model = lightgbm.train({"objective": "binary", "num_threads": 1, **LGBM}, rows, 10)
    return Case(
        model, MIXED, lambda rows: model.predict(as_categories(rows)) > 0.5, model.save_model
    )


def catboost_classifier():
    model = catboost.CatBoostClassifier(**CATBOOST, cat_features=["housing", "tier"])
    return Case(model.fit(MIXED, WORDS), MIXED, model.predict, model.save_model, "good")


def catboost_train():
    pool = catboost.Pool(MIXED, GOOD, cat_features=["housing", "tier"])
    model = catboost.train(pool, CATBOOST | {"loss_function": "Logloss", "max_ctr_complexity": 3})
    return Case(model, MIXED, lambda rows: model.predict(rows, "Class"), model.save_model)


def network():
    """Two logits, of which the second wins where income is over 1.5 times the amount."""
    layer = torch.nn.Linear(3, 2)
    layer.weight.data = torch.tensor([[0, 3e-4, 1], [2e-4, 0, 0]])
    layer.bias.data = torch.zeros(2)
    return torch.nn.Sequential(torch.nn.Dropout(), layer).eval()


def tensor(rows):
    return torch.tensor(rows.to_numpy(), dtype=torch.float32)


def of_torch(save):
    model = network()
    return Case(
        model,
        NUMBERS,
        lambda rows: model(tensor(rows)).argmax(1).numpy(),
        lambda to: save(model, to),
        is_fast=False,
        has_names=False,
        flags=("--trust-model",),
    )


def torch_module():
    return of_torch(torch.save)


def torch_script():
    return of_torch(lambda model, to: torch.jit.save(torch.jit.script(model), to))


def of_onnx(model, data, sample, has_names, **options):
    graph = skl2onnx.to_onnx(model.fit(sample, WORDS), sample[:1], target_opset=17, **options)
    session = onnxruntime.InferenceSession(graph.SerializeToString())

    def predict(rows):
        if not has_names:
            return session.run(None, {"X": rows.to_numpy("float32")})[0]
        typed = rows.astype(sample.dtypes).items()
        return session.run(None, {n.replace(" ", "_"): c.to_numpy()[:, None] for n, c in typed})[0]

    def save(to):
        with open(to, "wb") as file:  # noqa: PTH123
            file.write(graph.SerializeToString())

    return Case(session if has_names else graph, data, predict, save, "good", False, has_names)


def onnx_named_inputs():
    sample = MIXED.astype({"housing": object} | dict.fromkeys(NUMBERS, "float32"))
    columns = make_column_transformer(
        (OneHotEncoder(), [1]), (OneHotEncoder(), [3]), (StandardScaler(), [0, 2, 4])
    )
    return of_onnx(make_pipeline(columns, LogisticRegression()), MIXED, sample, True)


def onnx_matrix():
    columns = make_column_transformer((OneHotEncoder(), [2]), remainder="passthrough")
    sample = CODED.to_numpy("float32")
    return of_onnx(make_pipeline(columns, trees()), CODED, sample, False, options={"zipmap": False})


FAMILIES = ("scikit_", "xgboost_", "lightgbm_", "catboost_", "torch_", "onnx_")
CASES = {name: cache(make) for name, make in dict(globals()).items() if name.startswith(FAMILIES)}


def given(case):
    """The data as another export has it, and rows of both verdicts."""
    data = case.data[case.data.columns[::-1]].assign(clerk="Ann") if case.has_names else case.data
    accepted = case.predict(case.data) == case.target
    return data, pd.concat([case.data[accepted][:12], case.data[~accepted][:3]])


def check(case, rows, results):
    accepted = case.predict(rows) == case.target
    assert [r.status for r in results] == np.where(accepted, "nothing_to_explain", "found").tolist()
    found = pd.DataFrame([cf.input for result in results for cf in result.counterfactuals])
    assert (case.predict(found[case.data.columns]) == case.target).all()
    if "tier" in found:
        assert set(found.tier) <= set(TIER)
    assert {result.usage.model_calls == 1 for result in results} == {case.is_fast}


@pytest.mark.parametrize("name", CASES)
def test_a_model_in_memory_is_explained_as_its_library_predicts(name):
    case = CASES[name]()
    data, rows = given(case)
    explainer = butfor.TabularExplainer(case.model, data, case.target)
    check(case, rows, explainer.explain_many(rows, prefer="easiest", count=2))
    reference = explainer._reference
    wanted = case.predict(case.data.loc[reference.sample.index]) == case.target
    assert (reference.accepted(reference.goal.position, len(data)) == wanted).all()
    assert not case.is_fast or reference.forest.is_exact
    if "tier" in data:
        assert reference.schema.features[reference.schema.position("tier")].kind == "category"


@pytest.mark.parametrize("name", CASES)
def test_a_file_is_explained_as_its_library_predicts(name, cli, tmp_path):
    case = CASES[name]()
    data, rows = given(case)
    data.to_csv(tmp_path / "data.csv", index=False)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    case.save(path := str(tmp_path / "model.json"))
    run = cli(
        *("tabular", tmp_path / "rows.csv", "--data", tmp_path / "data.csv", "--model", path),
        *("--target", str(case.target), "--prefer", "easiest", "--count", "2", *case.flags),
        *("--out", tmp_path / "run.jsonl"),
    )
    assert run.status == 0, run.err
    check(case, rows, butfor.load(tmp_path / "run.jsonl"))
