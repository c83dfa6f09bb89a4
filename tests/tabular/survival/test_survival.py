"""Margins: the one that is bought, the bare minimum, other models, and the edges of bins."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, StandardScaler

import butfor
from tests.tabular.tables import METHODS, answers, scoring, uniform

BOOSTER = {"n_estimators": 40, "n_jobs": 1, "verbose": -1, "random_state": 0}
MODELS = {
    "forest": RandomForestClassifier(40, min_samples_leaf=3, random_state=0),
    "booster": LGBMClassifier(**BOOSTER),
    "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
}
DATA = uniform("abcd", rows=700)
MERIT = (DATA.a + DATA.b / 2 - DATA.c / 2 - 50) / 15 + np.random.default_rng(1).logistic(size=700)
LABELS = (MERIT > 0).astype(int)


def refits(model, labels, count=8):
    samples = np.random.default_rng(2).integers(700, size=(count, 700))
    for seed, rows in enumerate(samples):
        seeded = {name: seed + 1 for name in model.get_params() if name == "random_state"}
        yield clone(model).set_params(**seeded).fit(DATA.iloc[rows], labels.iloc[rows])


def firsts(results):
    best = [result.counterfactuals[0] for result in results]
    return best, pd.DataFrame([answer.input for answer in best])


@pytest.mark.parametrize("threshold", [0.5, 0.7])
@pytest.mark.parametrize("name", MODELS)
def test_real_refits_accept_answers_about_as_often_as_asked(name, threshold):
    model, fresh = clone(MODELS[name]).fit(DATA, LABELS), uniform("abcd", rows=100, seed=3)
    rows = fresh[model.predict_proba(fresh)[:, 1] < threshold]
    explainer = butfor.TabularExplainer(model, DATA, 1, labels=LABELS, threshold=threshold)
    others, efforts = list(refits(model, LABELS)), []
    for wanted in (0.7, 0.9):
        best, changed = firsts(explainer.explain_many(rows, survival=wanted, count=1))
        measured = np.mean([other.predict_proba(changed)[:, 1] >= threshold for other in others])
        assert measured == pytest.approx(wanted, abs=(1 - wanted) / 3 + 0.07)
        assert np.mean([answer.survival for answer in best]) == pytest.approx(measured, abs=0.1)
        efforts.append(np.mean([answer.effort for answer in best]))
    assert efforts[0] < efforts[1]


def test_a_regressor_of_any_scale_gets_the_same_margin():
    found = []
    for scale in (1, 1024):
        model = LGBMRegressor(**BOOSTER).fit(DATA, MERIT * scale)
        explainer = butfor.TabularExplainer(model, DATA, (scale, None), labels=MERIT * scale)
        found.append(firsts(explainer.explain_many(DATA[model.predict(DATA) < 0][:30]))[1])
    pd.testing.assert_frame_equal(*found)
    assert np.mean([other.predict(found[0]) >= 1 for other in refits(model, MERIT)]) > 0.8


@pytest.mark.parametrize("name", MODELS)
def test_the_bare_minimum_is_accepted_and_asks_for_less(name):
    model = clone(MODELS[name]).fit(DATA, LABELS)
    explainer = butfor.TabularExplainer(model, DATA, 1, labels=LABELS)
    results = explainer.explain_many(DATA[model.predict(DATA) == 0][:10], count=1)
    least, shorter = [], []
    for result in results:
        (answer,) = result.counterfactuals
        for change in answer.minimum:
            ends = sorted([change.before, answer.input[change.feature]])
            assert ends[0] <= change.after <= ends[1]
        bare = answer.minimum or answer.changes
        least.append(result.original | {c.feature: c.after for c in bare})
        shorter.append(result.original | {c.feature: 0.8 * c.after + 0.2 * c.before for c in bare})
    assert model.predict(pd.DataFrame(least)).all()
    assert model.predict(pd.DataFrame(shorter)).mean() <= 0.1


def test_a_row_a_hair_below_the_cut_off_is_asked_for_little():
    model = clone(MODELS["logistic"]).fit(DATA, LABELS)
    row = {"a": 60.0, "b": 50.0, "c": 40.0, "d": 50.0}
    threshold = model.predict_proba(pd.DataFrame([row]))[0, 1] + 0.001
    explainer = butfor.TabularExplainer(model, DATA, 1, labels=LABELS, threshold=threshold)
    best = explainer.explain(row).counterfactuals[0]
    assert best.effort < 0.04
    assert abs(best.minimum[0].after - best.minimum[0].before) < 0.2


def test_survival_that_the_rules_forbid_is_noted():
    model = clone(MODELS["logistic"]).fit(DATA, LABELS)
    row = pd.DataFrame([{"a": 20.0, "b": 50.0, "c": 50.0, "d": 50.0}])
    grid = row.iloc[[0] * 800].assign(a=np.arange(200, 1000) / 10)
    edge = grid.a[model.predict(grid) == 1].min()
    rules = butfor.Constraints(fixed=list("bcd"), ranges={"a": (0, edge + 0.2)})
    result = butfor.TabularExplainer(model, DATA, 1, constraints=rules).explain(row)
    assert result.counterfactuals[0].survival < 0.7
    assert "No answer was found with a 90% chance" in " ".join(result.notes)


def test_a_model_that_gives_only_decisions_claims_no_survival():
    result = butfor.TabularExplainer(lambda rows: rows.a > 50, DATA, True).explain(
        dict.fromkeys("abcd", 20.0), survival=0.8
    )
    assert result.counterfactuals[0].survival is None
    assert "retraining is unknown" in " ".join(result.notes)


@pytest.mark.parametrize(
    "options", [{"survival": 1}, {"survival": 90}, {"survival": 0.9, "method": "tcol"}]
)
def test_a_survival_that_cannot_be_bought_is_refused(bank, options):
    with pytest.raises(butfor.InputError, match="survival"):
        bank.explainer.explain(bank.rejected[:1], **options)


@pytest.mark.parametrize("as_function", [False, True])
@pytest.mark.parametrize("prefer", ["balanced", "easiest", "few_changes"])
def test_a_scorecards_answers_stop_at_the_edge_of_a_bin(prefer, as_function):
    bins = KBinsDiscretizer(5, strategy="uniform")
    model = make_pipeline(bins, LogisticRegression()).fit(DATA, LABELS)
    explainer = butfor.TabularExplainer(model.predict_proba if as_function else model, DATA, 1)
    for result in explainer.explain_many(DATA[model.predict(DATA) == 0][:6], prefer=prefer):
        for change in (c for answer in result.counterfactuals for c in answer.changes):
            edges = bins.bin_edges_["abcd".index(change.feature)][1:-1]
            assert np.abs(edges - change.after).min() < 0.11


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("prefer", ["balanced", "easiest", "typical"])
def test_other_models_accept_every_answer(prefer, method):
    model = clone(MODELS["booster"]).fit(DATA, LABELS)
    strict = LGBMClassifier(**BOOSTER).fit(DATA, (MERIT > 1.5).astype(int))

    def wants_d(rows):  # Its classes come in the other order.
        return pd.DataFrame({1: rows.d > 60, 0: rows.d <= 60}).astype(float)

    results = butfor.TabularExplainer(model, DATA, 1).explain_many(
        DATA[model.predict(DATA) == 0][:4], prefer=prefer, method=method, also=[strict, wants_d]
    )
    changed = pd.concat(answers(r) for r in results if method == "auto" or r.counterfactuals)
    assert model.predict(changed).all()
    assert strict.predict(changed).all()
    assert (changed.d > 60).all()


def test_models_that_never_agree_leave_no_answer_and_say_so():
    explainer = butfor.TabularExplainer(scoring(lambda rows: rows.a - 60), DATA, 1)
    row = dict.fromkeys("abcd", 50.0)
    result = explainer.explain(row, also=[scoring(lambda rows: 40 - rows.a)])
    assert result.status == "none_found"
    assert "other models" in result.reason
    with pytest.raises(butfor.InputError, match="classes"):
        explainer.explain(row, also=[lambda rows: np.where(rows.a > 5, "yes", "no")])
