import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import butfor
from tests.tabular.tables import METHODS, PREFERENCES, answers, scoring, uniform

both_methods = pytest.mark.parametrize("method", METHODS)
DATA = uniform("ab")


@both_methods
def test_each_row_gets_the_opposite_of_its_own_class(bank, method):
    rows = bank.data[:8]
    explainer = butfor.TabularExplainer(bank.model, bank.data, "opposite")
    own = bank.model.predict(rows)
    assert set(own) == {"good", "bad"}
    for label, result in zip(own, explainer.explain_many(rows, method=method), strict=True):
        assert result.outcome == label != result.target
        assert (bank.model.predict(answers(result)) == result.target).all()


@both_methods
@pytest.mark.parametrize(
    "estimator", [RandomForestClassifier(15, random_state=0), LogisticRegression(max_iter=500)]
)
@pytest.mark.parametrize("target", ["mid", "high"])
def test_labels_are_matched_and_reported_as_labels(estimator, target, method):
    model = estimator.fit(DATA, np.array(["low", "mid", "high"])[(DATA.a // 33.4).astype(int)])
    for prefer in ("balanced", "easiest"):
        explainer = butfor.TabularExplainer(model, DATA, target)
        result = explainer.explain({"a": 5.0, "b": 50.0}, method=method, prefer=prefer)
        assert (result.outcome, result.target) == ("low", target)
        assert set(model.predict(answers(result))) == {target}
        chances = model.predict_proba(answers(result))[:, list(model.classes_).index(target)]
        assert [cf.score for cf in result.counterfactuals] == pytest.approx(chances)


@pytest.mark.parametrize("threshold", [0.8, 0.3])
def test_a_threshold_is_used_exactly_as_given(threshold):
    model = scoring(lambda rows: (rows.a - 50) / 10)
    explainer = butfor.TabularExplainer(model, DATA, 1, threshold=threshold)
    best = explainer.explain({"a": 20.0, "b": 1.0}, prefer="easiest").counterfactuals[0]
    crossing = 50 + 10 * np.log(threshold / (1 - threshold))
    assert crossing <= best.input["a"] <= crossing + 1
    assert explainer.explain({"a": crossing + 0.01, "b": 1.0}).status == "nothing_to_explain"


@both_methods
@pytest.mark.parametrize(
    "estimator", [LinearRegression(), GradientBoostingRegressor(n_estimators=30, random_state=0)]
)
def test_a_regressors_tiny_predictions_are_reported_as_they_are(estimator, method):
    model = estimator.fit(DATA, 0.001 + (DATA.a + DATA.b) * 4e-5)
    explainer = butfor.TabularExplainer(model, DATA, (0.006, 0.0065))
    for prefer in PREFERENCES:
        result = explainer.explain({"a": 10.0, "b": 20.0}, method=method, prefer=prefer)
        predictions = model.predict(answers(result))
        assert [cf.score for cf in result.counterfactuals] == pytest.approx(predictions, rel=1e-12)
        assert ((predictions >= 0.006) & (predictions <= 0.0065)).all()


def stump(data, split, low=0.0, high=1.0):
    """A stump that splits at exactly this point, with these chances on its two sides."""
    rows = pd.DataFrame({"x": [split - 0.25] * 2 + [split + 0.25] * 2})
    weights = [1 - low, low, 1 - high, high]
    return DecisionTreeClassifier(max_depth=1, random_state=0).fit(
        rows, [0, 1, 0, 1], sample_weight=weights
    )


HUNDREDTHS = pd.DataFrame({"x": np.arange(101) / 100})


@pytest.mark.parametrize("as_function", [False, True])
@pytest.mark.parametrize("prefer", ["balanced", "few_changes", "easiest"])
def test_a_stump_is_passed_just_beyond_its_split_or_not_at_all(prefer, as_function):
    tree = stump(HUNDREDTHS, 0.505, 0.2, 0.7)
    model = (lambda rows: tree.predict_proba(rows)) if as_function else tree
    reachable, beyond = (
        butfor.TabularExplainer(model, HUNDREDTHS, 1, threshold=t).explain(
            {"x": 0.2}, prefer=prefer
        )
        for t in (0.6, 0.95)
    )
    (answer,) = reachable.counterfactuals
    # A refit could move the split, so `balanced` goes further where it can see the tree.
    assert bool(answer.minimum) == (prefer == "balanced" and not as_function)
    assert (answer.minimum or answer.changes)[0].after == 0.51
    assert (beyond.status, beyond.counterfactuals) == ("none_found", ())
    assert "0.95" in beyond.reason
    assert beyond.closest_miss.score == pytest.approx(0.7)


@both_methods
@pytest.mark.parametrize("prefer", PREFERENCES)
@pytest.mark.parametrize(("start", "target"), [(0.2, 1), (0.5, 1), (0.51, 0), (0.9, 0)])
def test_values_flip_the_model_as_they_are_returned(start, target, prefer, method):
    model = stump(HUNDREDTHS, 0.505)
    explainer = butfor.TabularExplainer(model, HUNDREDTHS, target)
    found = answers(explainer.explain({"x": start}, prefer=prefer, method=method))
    assert (model.predict(found) == target).all()
    assert found.x.tolist() == [float(f"{value:.2f}") for value in found.x]


def test_a_tie_is_not_an_answer():
    def model(rows):
        chance = np.select([rows.a > 80, rows.a > 40], [0.9, 0.5], 0.1)
        return np.column_stack([1 - chance, chance])

    result = butfor.TabularExplainer(model, DATA, 1).explain({"a": 5.0, "b": 5.0}, prefer="easiest")
    assert (answers(result).a > 80).all()


@pytest.mark.parametrize(
    "estimator",
    [FixedThresholdClassifier(LogisticRegression(), threshold=0.95), LinearSVC(random_state=0)],
)
def test_predict_decides_where_it_is_not_the_likeliest_class(estimator):
    noise = np.random.default_rng(0).normal(0, 25, len(DATA))
    model = estimator.fit(DATA, DATA.a + DATA.b + noise > 100)
    result = butfor.TabularExplainer(model, DATA, True).explain(
        {"a": 45, "b": 40}, prefer="easiest"
    )
    assert model.predict(answers(result)).all()


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (lambda rows: pd.DataFrame({"yes": rows.a / 100, "no": 1 - rows.a / 100}), None),
        (lambda rows: rows.a / 100, np.where(DATA.a > 50, "yes", "no")),
        (lambda rows: np.where(rows.a > 50, "yes", "no"), None),
    ],
)
def test_a_function_names_its_classes_by_columns_labels_or_answers(model, labels):
    result = butfor.TabularExplainer(model, DATA, "yes", labels=labels).explain({"a": 5, "b": 5})
    assert (answers(result).a > 50).all()


def test_a_target_that_only_several_changes_together_reach_is_found():
    data = uniform("abcd", rows=50)
    model = scoring(lambda rows: np.where((rows[["a", "b", "c"]] > 92).all(axis=1), 3, -3))
    result = butfor.TabularExplainer(model, data, 1).explain(dict.fromkeys("abcd", 10.0))
    assert (answers(result)[["a", "b", "c"]] > 92).all(axis=None)
    assert (answers(result).d == 10).all()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": "god"}, "no class 'god'. Did you mean 'good'"),
        ({"target": 1}, "no class 1"),
        ({"target": (0, 1)}, "range is for regressors"),
        ({"target": "good", "threshold": 80}, "threshold must be above 0 and at most 1"),
        ({"target": "good", "labels": [1, 2]}, "one outcome for each"),
        ({"target": "good", "labels": [0, 1] * 300}, "the model's classes are"),
        ({"target": "good", "constraints": {"fixed": ["age"]}}, "butfor.Constraints"),
    ],
)
def test_a_bad_question_is_refused_at_once(bank, options, words):
    with pytest.raises(butfor.InputError, match=words):
        butfor.TabularExplainer(bank.model, bank.data, **options)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (lambda rows: np.full((len(rows), 2), np.nan), "NaN"),
        (lambda rows: np.zeros((3, 2)), "shape"),
        (lambda rows: rows.a.to_numpy(), "not a probability"),
        (lambda rows: 1 / 0, "ZeroDivisionError"),
        (LogisticRegression(), "NotFittedError"),
    ],
)
def test_a_broken_model_is_a_model_error(model, words):
    with pytest.raises(butfor.ModelError, match=words):
        butfor.TabularExplainer(model, DATA, 1)
