import lightgbm
import numpy as np
import pandas as pd
import polars
import pytest
import xgboost
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import butfor
from tests.tabular.tables import METHODS, PREFERENCES, answers, changed, pipeline, scoring, uniform

both_methods = pytest.mark.parametrize("method", METHODS)


def typed_table():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "small": random.integers(-100, 100, 400).astype("int8"),
            "flag": random.random(400) < 0.5,
            "single": random.random(400).astype("float32"),
            "kind": pd.Categorical(random.choice(["b", "a", "c"], 400), ["c", "unused", "a", "b"]),
        }
    )
    return table, (table.small / 60 + table.flag + table.single + (table.kind == "a") > 1.6) * 1


@both_methods
@pytest.mark.parametrize("as_function", [False, True])
@pytest.mark.parametrize(
    "estimator",
    [
        xgboost.XGBClassifier(n_estimators=15, random_state=0, enable_categorical=True, n_jobs=1),
        lightgbm.LGBMClassifier(n_estimators=15, random_state=0, verbose=-1, n_jobs=1),
    ],
    ids=["xgboost", "lightgbm"],
)
def test_every_frame_has_the_training_dtypes_order_and_levels(
    estimator, as_function, method, monkeypatch
):
    data, labels = typed_table()
    model, seen = estimator.fit(data, labels), []
    real = type(model).predict_proba

    def spy(self, X, **options):
        seen.append(X.dtypes)
        return real(self, X, **options)

    monkeypatch.setattr(type(model), "predict_proba", spy)
    row = data[model.predict(data) == 0].iloc[0].to_dict()
    explained = (lambda rows: model.predict_proba(rows)) if as_function else model
    result = butfor.TabularExplainer(explained, data, 1).explain(
        dict(reversed(row.items())), method=method
    )
    assert (model.predict(answers(result, data)) == 1).all()
    assert "unused" not in answers(result).kind.tolist()
    for dtypes in seen:
        assert list(dtypes.items()) == list(data.dtypes.items())
        assert list(dtypes["kind"].categories) == ["c", "unused", "a", "b"]


@both_methods
def test_an_unseen_category_is_explained_if_the_model_accepts_it(bank, method):
    model = pipeline(handle_unknown="ignore").fit(bank.data, bank.labels)
    row = bank.rejected.iloc[0].to_dict() | {"job": "pilot", "income": 9000.0}
    rules = butfor.Constraints(fixed=["job"])
    result = butfor.TabularExplainer(model, bank.data, "good", constraints=rules).explain(
        row, method=method
    )
    assert set(answers(result).job) == {"pilot"}
    assert (model.predict(answers(result)) == "good").all()


def test_an_unseen_category_that_the_model_refuses_is_named(bank):
    row = bank.rejected.iloc[0].to_dict() | {"job": "pilot"}
    with pytest.raises(butfor.InputError, match="'job' holds 'pilot'"):
        bank.explainer.explain(row)
    results = bank.explainer.explain_many([bank.rejected.iloc[1], row, bank.rejected.iloc[2]])
    assert [result.status for result in results] == ["found", "failed", "found"]


@both_methods
@pytest.mark.parametrize("prefer", PREFERENCES)
def test_a_fixed_missing_value_stays_and_distances_are_finite(method, prefer):
    data = uniform(["held", "free", "other"])
    labels = (data.free + data.other > 110) * 1
    data = data.mask(np.random.default_rng(1).random(data.shape) < 0.15)
    model = HistGradientBoostingClassifier(max_iter=15, random_state=0).fit(data, labels)
    explainer = butfor.TabularExplainer(model, data, 1, constraints=butfor.Constraints(["held"]))
    row = {"held": np.nan, "free": np.nan, "other": 5.0}
    result = explainer.explain(row, method=method, prefer=prefer)
    assert answers(result).held.isna().all()
    assert answers(result).other.notna().all()
    assert (model.predict(answers(result)) == 1).all()
    for counterfactual in result.counterfactuals:
        assert "held" not in changed(counterfactual)
        assert 0 < counterfactual.distance <= 1


SHAPES = {
    "only numbers": lambda data: data[["income", "amount", "debt"]],
    "only categories": lambda data: data[["housing", "job"]],
    "one column": lambda data: data[["income"]],
    "a constant column": lambda data: data.assign(branch=7, country="NL"),
    "nullable types": lambda data: data.convert_dtypes(),
    "objects": lambda data: data.astype(object),
}


@both_methods
@pytest.mark.parametrize("shape", SHAPES)
def test_tables_of_every_shape_work(bank, shape, method):
    data = SHAPES[shape](bank.data)
    text = [name for name in ("housing", "job", "country") if name in data]
    model = pipeline(RandomForestClassifier(10, random_state=0), categories=text).fit(
        data, bank.labels
    )
    row = data[model.predict(data) == "bad"].iloc[[0]]
    for prefer in ("balanced", "easiest", "typical"):
        result = butfor.TabularExplainer(model, data, "good").explain(
            row, method=method, prefer=prefer
        )
        assert (model.predict(answers(result, data)) == "good").all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "estimator", [LogisticRegression(), RandomForestClassifier(10, random_state=0)]
)
@pytest.mark.parametrize("as_frame", [False, True])
def test_a_model_fitted_on_a_bare_array_works(estimator, as_frame):
    frame = uniform("abc")
    array = frame.to_numpy()
    model = estimator.fit(array, array[:, 0] + array[:, 1] > 100)
    rules = butfor.Constraints(fixed=["a" if as_frame else 0])
    explainer = butfor.TabularExplainer(
        model, frame if as_frame else array, True, constraints=rules
    )
    found = answers(explainer.explain(np.array([40.0, 10.0, 50.0]))).to_numpy()
    assert model.predict(found).all()
    assert (found[:, 0] == 40).all()


def test_polars_gives_the_answers_that_pandas_does(bank):
    data, labels, rows = map(polars.from_pandas, (bank.data, bank.labels, bank.rejected))
    explainer = butfor.TabularExplainer(bank.model, data, "good", labels=labels)
    expected = bank.explainer.explain_many(bank.rejected)
    assert explainer.explain_many(rows) == expected
    assert explainer.explain(rows[0]) == expected[0]


@both_methods
def test_identifiers_and_dates_are_never_changed(method):
    data = uniform(["x"]).assign(
        customer_id=np.random.default_rng(0).permutation(400) + 1000,
        code=[f"K-{number}" for number in range(400)],
        opened=pd.date_range("2020-01-01", periods=400),
        due=pd.date_range("2020-01-01", periods=8).strftime("%Y-%m-%d").tolist() * 50,
    )

    def merit(rows):
        late = rows.opened.dt.year - 2020 + (rows.due > "2020-01-04")
        return (rows.x - 80 + (rows.customer_id - 1000) / 8 + 20 * late + rows.code.str.len()) / 10

    row = data.iloc[0].to_dict() | {"x": 1.0, "customer_id": 1001, "code": "new"}
    result = butfor.TabularExplainer(scoring(merit), data, 1).explain(row, method=method)
    assert {changed(counterfactual) for counterfactual in result.counterfactuals} == {
        frozenset("x")
    }
    assert (merit(answers(result)) > 0).all()


def test_integer_codes_that_the_pipeline_encodes_stay_codes(bank):
    data = bank.data.assign(
        job=bank.data.job.map({"clerk": 10, "cook": 20, "nurse": 35, "none": 90})
    )
    model = pipeline(LogisticRegression(max_iter=50, random_state=0), "drop").fit(
        data, data.job == 35
    )
    result = butfor.TabularExplainer(model, data, True).explain(data[data.job == 90].iloc[0])
    assert set(answers(result).job) == {35}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda row: row.rename({"age": "Age"}), "no column 'age'. Did you mean 'Age'"),
        (lambda row: {**row, "amount": "a lot"}, "'amount' needs a finite number, not 'a lot'"),
        (lambda row: {**row, "debt": np.inf}, "'debt' needs a finite number"),
        (lambda row: [1, 2], "2 values"),
        (lambda row: "a row", "not str"),
    ],
)
def test_a_bad_row_is_refused_by_name(bank, change, words):
    with pytest.raises(butfor.InputError, match=words):
        bank.explainer.explain(change(bank.rejected.iloc[0]))


@pytest.mark.parametrize("form", ["%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%Y-%m", "%b %Y", "%Y%m%d"])
def test_a_date_stays_however_it_is_written(form):
    days = pd.date_range("2020-01-15", periods=8, freq="MS").strftime(form).tolist()
    days = list(map(int, days)) if days[0].isdigit() else [*days[:-1], "n/a"]
    data = uniform(["x"]).assign(due=days * 50)
    model = scoring(lambda rows: rows.x - 80 + 100 * (rows.due != days[0]))
    result = butfor.TabularExplainer(model, data, 1).explain({"x": 1.0, "due": days[0]})
    assert set(map(changed, result.counterfactuals)) == {frozenset("x")}
