"""What each family does beyond the conformance test: more classes, regressors, odd settings."""

import json
import pickle

import catboost
import lightgbm
import numpy as np
import onnx
import pandas as pd
import pytest
import skl2onnx
import torch
import xgboost
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import butfor
from butfor._tabular.models.files import load_model_file
from tests.tabular.tables import answers, loans

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")

DATA, RISK = loans(400)
DATA = DATA.assign(debt=DATA.debt.mask(DATA.age % 9 == 0), tier=DATA.age % 4 + 1)
NUMBERS = DATA[["income", "amount", "age"]]
GOOD, GRADE = (RISK == "good") * 1, (RISK == "good") * (1 + DATA.insured)
CROSSED = GOOD ^ ((DATA.housing == "own") ^ (DATA.tier == 2))
CATBOOST = {"iterations": 15, "verbose": 0, "thread_count": 1, "allow_writing_files": False}
CATS = CATBOOST | {"cat_features": ["housing", "job", "tier", "insured"], "max_ctr_complexity": 3}
CATS |= {"model_size_reg": 0}  # Or so few trees would combine no categories.
LGBM = {"n_estimators": 8, "n_jobs": 1, "verbose": -1}
XGB = {"n_estimators": 8, "n_jobs": 1}
ZEROS = NUMBERS.assign(amount=(NUMBERS.amount - 9000) * (DATA.tier > 1))


def notes_of(model, data, target=1):
    return " ".join(butfor.TabularExplainer(model, data, target).explain(data[:1], count=1).notes)


COPIED = {
    "combinations": (catboost.CatBoostClassifier(**CATS), DATA, CROSSED, 1),
    "one hot": (catboost.CatBoostClassifier(**CATS, one_hot_max_size=3), DATA, CROSSED, 1),
    "classes": (catboost.CatBoostClassifier(**CATS, nan_mode="Max"), DATA, GRADE, 1),
    "lossguide": (catboost.CatBoostClassifier(**CATS, grow_policy="Lossguide"), DATA, GRADE, 1),
    "regressor": (catboost.CatBoostRegressor(**CATS), DATA, GRADE, (1, 2)),
    "scaled": (
        make_pipeline(StandardScaler(), catboost.CatBoostClassifier(**CATBOOST)),
        *(NUMBERS, GOOD, 1),
    ),
    "zeros": (lightgbm.LGBMClassifier(**LGBM, zero_as_missing=True), ZEROS, GOOD, 1),
    "steep dart": (
        lightgbm.LGBMClassifier(**LGBM, boosting_type="dart", sigmoid=2),
        ZEROS,
        GOOD,
        1,
    ),
    "softmax": (xgboost.XGBClassifier(**XGB, objective="multi:softmax"), NUMBERS, GRADE, 1),
    "xgboost forest": (xgboost.XGBRFClassifier(**XGB), NUMBERS, GOOD, 1),
}


@pytest.mark.parametrize("case", COPIED)
def test_the_copy_equals_the_model_on_new_combinations(case):
    model, data, labels, target = COPIED[case]
    reference = butfor.TabularExplainer(model.fit(data, labels), data, target)._reference
    mixed = pd.DataFrame(
        {
            name: data[name].sample(3000, replace=True, random_state=i).array
            for i, name in enumerate(data)
        }
    )
    outputs = reference.forest.outputs(reference.schema.encode_frame(mixed))
    wanted = getattr(model, "predict_proba", model.predict)(mixed)
    np.testing.assert_allclose(outputs.squeeze(), wanted, atol=1e-5)
    assert reference.forest.is_exact


def test_the_catboost_case_does_combine_categories(tmp_path):
    COPIED["combinations"][0].fit(DATA, CROSSED).save_model(tmp_path / "m.json", format="json")
    statistics = json.loads((tmp_path / "m.json").read_text())["features_info"]["ctrs"]
    assert max(len(each["elements"]) for each in statistics) > 1


def small_forest():
    return ensemble.RandomForestClassifier(5, random_state=0)


@pytest.mark.parametrize(
    ("model", "why"),
    [
        (make_pipeline(PCA(), small_forest()), "mixes several columns"),
        (CalibratedClassifierCV(small_forest(), cv=2), "CalibratedClassifierCV cannot be copied"),
        (lightgbm.LGBMClassifier(**LGBM, linear_tree=True), "linear models"),
    ],
)
def test_trees_without_the_fast_path_say_why(model, why):
    assert why in notes_of(model.fit(NUMBERS, GOOD), NUMBERS)


class Nameless:
    def fit(self, rows, labels):
        return self

    def transform(self, rows):
        return rows.fillna(0)


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(Nameless(), lightgbm.LGBMClassifier(**LGBM)),
        make_pipeline("passthrough", lightgbm.LGBMClassifier(**LGBM)),
        make_pipeline(catboost.CatBoostClassifier(**CATBOOST)),
    ],
)
def test_columns_are_matched_by_the_names_of_a_later_step(model):
    model.fit(NUMBERS, GOOD)
    explainer = butfor.TabularExplainer(model, NUMBERS[NUMBERS.columns[::-1]], 1)
    results = explainer.explain_many(NUMBERS[:12], count=1, prefer="easiest")
    assert [result.outcome for result in results] == model.predict(NUMBERS[:12]).tolist()


@pytest.mark.parametrize(
    "model",
    [
        catboost.CatBoostClassifier(**CATBOOST),
        lightgbm.LGBMClassifier(**LGBM),
        xgboost.XGBClassifier(**XGB),
    ],
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_a_model_fitted_on_an_array_takes_the_columns_by_position(model):
    model.fit(NUMBERS.to_numpy(), GOOD)
    row = NUMBERS[model.predict(NUMBERS.to_numpy()) == 0][:1]
    result = butfor.TabularExplainer(model, NUMBERS, 1).explain(row, prefer="easiest")
    assert model.predict(answers(result).to_numpy()).all()


def test_a_column_that_the_pipeline_drops_is_not_needed_and_never_changed():
    columns = make_column_transformer((StandardScaler(), ["income", "amount"]))
    model = make_pipeline(columns, LogisticRegression()).fit(DATA, GOOD)
    explainer = butfor.TabularExplainer(model, DATA, 1)
    assert explainer.explain({"income": 9000, "amount": 25_000}).status == "found"
    result = explainer.explain(DATA[model.predict(DATA) == 0][:1], prefer="typical")
    changed = {change.feature for cf in result.counterfactuals for change in cf.changes}
    assert changed == {"income", "amount"}


def test_an_xgboost_booster_says_that_it_may_have_had_a_missing_code():
    data = NUMBERS.assign(amount=NUMBERS.amount.mask(DATA.tier == 1, -999))
    model = xgboost.XGBClassifier(**XGB, missing=-999).fit(data, GOOD)
    assert "--missing -999" in notes_of(model.get_booster(), data)
    assert "--missing" not in notes_of(model, data)


def test_an_xgboost_file_without_its_levels_takes_them_from_the_data(cli, tmp_path):
    data = NUMBERS.assign(housing=DATA.housing, tier=DATA.tier * 10)
    typed = data.astype({"housing": "category", "tier": "category"})
    model = xgboost.XGBClassifier(**XGB, enable_categorical=True).fit(typed, CROSSED)
    saved = json.loads(model.get_booster().save_raw("json"))
    del saved["learner"]["gradient_booster"]["model"]["cats"]  # As before XGBoost 3.1.
    (tmp_path / "old.json").write_text(json.dumps(saved))
    data.to_csv(tmp_path / "data.csv", index=False)
    data[:20].to_csv(tmp_path / "rows.csv", index=False)
    cli(
        *("tabular", tmp_path / "rows.csv", "--data", tmp_path / "data.csv", "--target", "1"),
        *("--model", tmp_path / "old.json", "--prefer", "easiest", "--out", tmp_path / "r.jsonl"),
    )
    results = butfor.load(tmp_path / "r.jsonl")
    assert [result.outcome for result in results] == model.predict(typed[:20]).tolist()
    assert "not kept the levels of 'tier'" in " ".join(results[0].notes)


@pytest.mark.parametrize("levels", [["München", "Köln", "東京", "大阪", "Bonn"], ["Évry", "a"]])
def test_xgboost_levels_beyond_ascii_keep_their_verdicts(levels):
    data = NUMBERS.assign(town=np.resize(levels, len(NUMBERS)))
    typed = data.astype({"town": "category"})
    model = xgboost.XGBClassifier(**XGB, enable_categorical=True)
    model.fit(typed, GOOD ^ data.town.isin(levels[::2]))
    for table in (typed, data, data[data.town != levels[0]]):
        rows = table[:15]
        results = butfor.TabularExplainer(model, table, 1).explain_many(rows, prefer="easiest")
        assert [r.outcome for r in results] == model.predict(typed.loc[rows.index]).tolist()


def test_lightgbm_levels_find_their_columns_among_look_alikes():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.integers(1, 5, (400, 5)), columns=list("abcde"))
    kinds = {"c": pd.CategoricalDtype([4, 2, 3, 1]), "e": pd.CategoricalDtype([2, 1, 4, 3])}
    labels = data.isin([2, 4]).sum(axis=1) > 2
    model = lightgbm.LGBMClassifier(**LGBM, min_data_per_group=5)
    model.fit(data.astype(kinds), labels, categorical_feature=["b", "c", "d", "e"])
    results = butfor.TabularExplainer(model, data, True).explain_many(data[:30], prefer="easiest")
    assert [r.outcome for r in results] == model.predict(data[:30].astype(kinds)).tolist()


def linear(outputs=1, *rest):
    """Its first output is above 0 where income is over 1.5 times the amount."""
    layer = torch.nn.Linear(3, outputs)
    layer.weight.data = torch.tensor([[2e-4, -3e-4, 0]] * outputs)
    layer.bias.data = torch.zeros(outputs)
    return torch.nn.Sequential(layer, *rest)


POOR = {"income": 20_000.0, "amount": 20_000, "age": 40}


@pytest.mark.parametrize(
    ("model", "target", "is_noted"),
    [
        (linear(), 1, True),
        (linear(1, torch.nn.Sigmoid()).double(), 1, False),
        (linear(), (0, None), False),
        (lambda rows: linear()(torch.tensor(rows.to_numpy()).float()).sigmoid(), 1, False),
    ],
)
def test_a_network_gives_a_logit_a_chance_or_a_number(model, target, is_noted):
    result = butfor.TabularExplainer(model, NUMBERS, target).explain(POOR, prefer="easiest")
    assert (answers(result).eval("income - 1.5 * amount") >= 0).all()
    assert any("logits" in note for note in result.notes) == is_noted


@pytest.mark.parametrize("layer", [torch.nn.Dropout(), torch.nn.BatchNorm1d(1)])
def test_a_module_in_training_mode_is_refused_and_left_as_it_is(layer):
    model = linear(1, layer)
    before = {name: value.clone() for name, value in model.state_dict().items()}
    with pytest.raises(butfor.InputError, match=r"training mode.*model\.eval\(\)"):
        butfor.TabularExplainer(model, NUMBERS, 1)
    assert model.training
    assert all(torch.equal(value, before[name]) for name, value in model.state_dict().items())


def test_a_network_names_the_column_that_it_cannot_take():
    with pytest.raises(butfor.ModelError, match="only numbers, and column 'job'"):
        butfor.TabularExplainer(linear(), DATA[["income", "job", "age"]], 1)


def test_a_torch_file_needs_trust_and_the_network_itself(tmp_path):
    rows = {0: torch.export.Dim("rows")}
    exported = torch.export.export(linear(), (torch.zeros(4, 3),), dynamic_shapes=(rows,))
    torch.export.save(exported, path := str(tmp_path / "model.pt2"))
    with pytest.raises(butfor.InputError, match="--trust-model"):
        load_model_file(path)
    explainer = butfor.TabularExplainer(load_model_file(path, trust=True), NUMBERS, 1)
    assert (answers(explainer.explain(POOR)).eval("income - 1.5 * amount") > 0).all()
    torch.save(linear().state_dict(), path := str(tmp_path / "weights.pt"))
    with pytest.raises(butfor.InputError, match="not the network"):
        load_model_file(path, trust=True)


def test_an_onnx_graph_with_a_fixed_batch_size_is_explained_and_pickles():
    graph = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 17]>
        net (float[7, 3] rows) => (float[7, 1] logit) <float[3, 1] weights = {2e-4, -3e-4, 0}>
        { logit = MatMul(rows, weights) }""")
    explainer = butfor.TabularExplainer(graph, NUMBERS, 1)
    result = explainer.explain(POOR, prefer="easiest")
    assert (answers(result).eval("income - 1.5 * amount") > 0).all()
    assert pickle.loads(pickle.dumps(explainer)).explain(POOR, prefer="easiest") == result
    with pytest.raises(butfor.ModelError, match="takes 3 columns, and the data has 2"):
        butfor.TabularExplainer(graph, NUMBERS[["income", "age"]], 1)


@pytest.mark.parametrize(
    "estimator",
    [LinearSVC(random_state=0), GaussianNB(), CalibratedClassifierCV(LogisticRegression(), cv=2)],
)
def test_an_onnx_classifier_keeps_its_classes_and_its_chances(estimator):
    values = NUMBERS.to_numpy("float32") / 10_000
    model = estimator.fit(values, RISK)
    options = {"zipmap": False} if hasattr(model, "predict_proba") else None
    graph = skl2onnx.to_onnx(model, values[:1], target_opset=17, options=options)
    result = butfor.TabularExplainer(graph, values, "good").explain([2, 2, 0.004], count=1)
    found = answers(result).to_numpy("float32")
    assert model.predict(found) == ["good"]
    chance = model.predict_proba(found)[0, 1] if options else 1
    assert result.counterfactuals[0].score == pytest.approx(chance, abs=1e-4)
