"""Models whose answers are out of the ordinary: noisy, NaN, several labels, or a rare label."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.svm import LinearSVC, OneClassSVM

import butfor
from tests.tabular.tables import answers, uniform

DATA = uniform("ab")
LABELS = (DATA > 50).to_numpy() * 1
ROW = {"a": 70.0, "b": 20.0}


def noise(rows, random=np.random.default_rng(0)):  # noqa: B008 - it must differ between calls
    return random.normal(0, 5, len(rows))


@pytest.mark.parametrize(
    ("model", "target", "cause"),
    [
        (lambda rows: expit((rows.a + noise(rows) - 50) / 9), 1, "asked twice"),
        (lambda rows: rows.a + noise(rows) > 50, True, "asked twice"),
        (lambda rows: rows.a + noise(rows), (50, None), "asked twice"),
        (lambda rows: rows.a.rank(pct=True), 1, "the rows beside it"),
    ],
)
def test_a_model_that_is_not_repeatable_is_refused(model, target, cause):
    with pytest.raises(butfor.ModelError, match=f"not repeatable.*{cause}"):
        butfor.TabularExplainer(model, DATA, target)


@pytest.mark.parametrize("target", [1, (0.5, None)])
def test_nan_for_a_reference_row_fails_that_row_alone(target):
    def model(rows):
        return expit((rows.b - 50) / 9).mask(rows.a > 90)

    rows = pd.concat([DATA[DATA.a > 90][:1], DATA[(DATA.a < 90) & (DATA.b < 40)][:2]])
    results = butfor.TabularExplainer(model, DATA, target).explain_many(
        rows, prefer="similar_cases"
    )
    assert [result.status for result in results] == ["failed", "found", "found"]
    assert "NaN" in results[0].reason
    assert "no usable output" in " ".join(results[1].notes)
    for result in results[1:]:
        assert (model(answers(result)) >= 0.5).all()
        assert all(cf.similar_case.row["a"] <= 90 for cf in result.counterfactuals)


@pytest.mark.parametrize(
    "model",
    [
        OneVsRestClassifier(LogisticRegression()),
        OneVsRestClassifier(LinearSVC(random_state=0)),
        MultiOutputClassifier(LogisticRegression()),
        ClassifierChain(LogisticRegression()),
        RandomForestClassifier(5, random_state=0),
    ],
)
def test_the_target_of_a_multi_label_model_is_one_of_its_labels(model):
    model.fit(DATA, LABELS)
    result = butfor.TabularExplainer(model, DATA, 1, labels=LABELS).explain(ROW, prefer="easiest")
    assert model.predict(answers(result))[:, 1].all()
    assert "several labels" in " ".join(result.notes)
    assert butfor.TabularExplainer(model, DATA, 0).explain(ROW).status == "nothing_to_explain"
    with pytest.raises(butfor.InputError, match="several labels at once"):
        butfor.TabularExplainer(model, DATA)


@pytest.mark.parametrize(
    ("model", "labels", "target"),
    [
        (RandomForestClassifier(5, random_state=0), DATA.to_numpy() // 30, 1),
        (LinearRegression(), DATA, (0, 1)),
    ],
)
def test_other_models_of_several_outputs_name_the_way_out(model, labels, target):
    with pytest.raises(butfor.ButforError, match="a function that returns just that one"):
        butfor.TabularExplainer(model.fit(DATA, labels), DATA, target)


def test_an_outlier_model_has_both_classes_though_the_data_has_one():
    model = OneClassSVM(nu=0.1).fit(DATA)
    explainer = butfor.TabularExplainer(model, DATA[model.predict(DATA) == 1])
    result = explainer.explain({"a": 400.0, "b": 50.0})
    assert (result.outcome, result.target) == (-1, 1)
    assert (model.predict(answers(result)) == 1).all()


def triage(rows):
    return np.select([rows.a > 150, rows.b > 50], ["refer", "accept"], "decline")


def test_the_target_can_be_a_label_that_no_reference_row_has():
    wide = butfor.Constraints(ranges={"a": (0, 200)})
    result = butfor.TabularExplainer(triage, DATA, "refer", constraints=wide).explain(ROW)
    assert (answers(result).a > 150).all()
    with pytest.raises(butfor.InputError, match="Did you mean 'accept'"):
        butfor.TabularExplainer(triage, DATA, "acept")


def test_a_label_that_no_reference_row_has_stops_no_search():
    wide = butfor.Constraints(ranges={"a": (0, 200)})
    explainer = butfor.TabularExplainer(triage, DATA, "accept", constraints=wide)
    assert set(triage(answers(explainer.explain(ROW)))) == {"accept"}
    with pytest.raises(butfor.ButforError, match=r"'refer'.*Give labels"):
        explainer.explain({"a": 170.0, "b": 1.0})


def test_an_array_of_three_dimensions_is_refused_by_its_shape():
    with pytest.raises(butfor.InputError, match=r"shape \(4, 3, 2\)"):
        butfor.TabularExplainer(np.sum, np.zeros((4, 3, 2)), 1)
