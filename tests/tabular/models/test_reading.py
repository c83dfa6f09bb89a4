"""What butfor reads from a Pipeline: exact cuts for trees, and the terms of a linear model."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble, linear_model
from sklearn import preprocessing as steps
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC

import butfor
from tests.tabular.tables import loans, pipeline

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")

DATA, LABELS = loans(400)
DATA = DATA.assign(debt=DATA.debt.mask(DATA.age % 9 == 0), amount=DATA.amount * (DATA.age % 3))
NUMBERS = DATA[["income", "amount", "age"]]
GOOD, GRADE = (LABELS == "good") * 1, (LABELS == "good") * (1 + DATA.insured)
SMALL = {"n_estimators": 8, "random_state": 0}


def forest():
    return ensemble.RandomForestClassifier(**SMALL)


def boosted(**options):
    return xgboost.XGBClassifier(**SMALL, n_jobs=1, **options)


def filled(*rest):
    return make_pipeline(SimpleImputer(add_indicator=True), *rest)


def reference_for(model, data, labels=GOOD, target=1):
    return butfor.TabularExplainer(model.fit(data, labels), data, target)._reference


def outputs_of(model, reference, points):
    frame = reference.schema.frame(points, [reference.row(0)], np.zeros(len(points), int))
    return getattr(model, "predict_proba", model.predict)(frame)


def sparse_columns():
    encoder = (steps.OneHotEncoder(), ["housing", "job"])
    return make_column_transformer(encoder, remainder="passthrough", sparse_threshold=1)


EXACT = {
    "bare": (forest(), NUMBERS),
    "single precision": (forest(), NUMBERS.astype("float32")),
    "standard": (pipeline(forest(), filled(steps.StandardScaler())), DATA),
    "robust": (pipeline(boosted(), steps.RobustScaler()), DATA),
    "clipped": (make_pipeline(steps.MinMaxScaler(clip=True), forest()), NUMBERS),
    "selected": (make_pipeline(steps.MaxAbsScaler(), SelectKBest(k=2), forest()), NUMBERS),
    "logarithm": (make_pipeline(steps.FunctionTransformer(np.log1p), forest()), NUMBERS),
    "bins": (pipeline(forest(), filled(steps.KBinsDiscretizer(4, strategy="uniform"))), DATA),
    "histogram": (pipeline(ensemble.HistGradientBoostingClassifier(max_iter=8)), DATA),
    "lightgbm": (pipeline(lightgbm.LGBMClassifier(**SMALL, verbose=-1, n_jobs=1)), DATA),
    "sparse zeros": (make_pipeline(sparse_columns(), boosted()), DATA),
    "missing code": (boosted(missing=40), NUMBERS),
}


@pytest.mark.parametrize("case", EXACT)
def test_an_exact_copy_agrees_on_both_sides_of_every_cut(case):
    model, data = EXACT[case]
    reference = reference_for(model, data)
    copy = reference.forest
    assert copy.is_exact
    for position in np.flatnonzero(reference.schema.is_number):
        cuts = copy.cuts(position)
        cuts = cuts[np.abs(cuts) < 1e30]
        values = np.tile(np.append(cuts, np.nextafter(cuts, np.inf)), 8)
        points = reference.points[np.arange(len(values)) % 397].copy()
        points[:, position] = values
        if len(points):
            wanted = outputs_of(model, reference, points)
            np.testing.assert_allclose(copy.outputs(points), wanted, atol=1e-5)


class OwnPipeline(Pipeline):
    pass


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(steps.FunctionTransformer(lambda table: table * 2), forest()),
        make_pipeline(steps.FunctionTransformer(lambda table: np.log(table + 1)), forest()),
        make_pipeline(steps.PowerTransformer(), forest()),
        make_pipeline(steps.QuantileTransformer(n_quantiles=20), boosted()),
        OwnPipeline([("trees", forest())]),
    ],
)
def test_a_probed_step_has_the_fast_path_but_is_not_exact(model):
    assert reference_for(model, NUMBERS).forest.is_exact is False


def scorecard(estimator):
    columns = make_column_transformer(
        (steps.KBinsDiscretizer(5), ["income", "age"]),
        (steps.StandardScaler(), ["age", "amount"]),
        (filled(steps.MinMaxScaler()), ["debt"]),
        (steps.OneHotEncoder(drop="first"), ["housing"]),
        (steps.OrdinalEncoder(), ["job", "insured"]),
    )
    return make_pipeline(columns, estimator)


@pytest.mark.parametrize(
    ("estimator", "labels", "target", "link"),
    [
        (linear_model.LogisticRegression(), GOOD, 1, "logistic"),
        (linear_model.LogisticRegression(), GRADE, 1, "softmax"),
        (linear_model.Ridge(), GRADE, (1, 2), "identity"),
        (linear_model.PoissonRegressor(), GRADE, (1, 2), "exp"),
        (LinearSVC(random_state=0), GOOD, 1, "sign"),
    ],
)
def test_the_terms_give_the_models_outputs_beyond_the_data(estimator, labels, target, link):
    model = scorecard(estimator)
    reference = reference_for(model, DATA, labels, target)
    additive, random = reference.additive, np.random.default_rng(0)
    points = random.permuted(reference.points, axis=0)
    points[:, :4] *= random.uniform(-1, 3, (len(points), 4))
    edges = additive.terms[0].edges
    points[:8, 0] = np.append(edges, np.nextafter(edges, np.inf))
    outputs, wanted = additive.outputs(points), outputs_of(model, reference, points)
    assert additive.link == link
    np.testing.assert_allclose(outputs[:, -1], wanted.reshape(len(points), -1)[:, -1], atol=1e-9)


def test_a_slope_is_in_the_tables_own_units():
    data = pd.DataFrame({"x": np.arange(50.0) * 100, "unused": np.arange(50.0) % 7})
    scale = make_column_transformer((steps.StandardScaler(), ["x"]))
    model = make_pipeline(scale, linear_model.LinearRegression())
    additive = reference_for(model, data, 3 + data.x / 4, (0, 1)).additive
    assert additive.terms[0].slope == pytest.approx([0.25])
    assert additive.intercept + additive.terms[0].table[0] == pytest.approx([3])
    assert additive.terms[1] is None


@pytest.mark.parametrize(
    "step",
    [
        PCA(),
        steps.PolynomialFeatures(),
        steps.FunctionTransformer(np.log1p),
        steps.FunctionTransformer(lambda table: table.clip(upper=1e9)),
        steps.MinMaxScaler(clip=True),
        SimpleImputer(missing_values=-999),
    ],
)
def test_a_model_that_is_not_linear_everywhere_has_no_terms(step):
    model = make_pipeline(step, linear_model.LinearRegression())
    assert reference_for(model, NUMBERS, GRADE, (1, 2)).additive is None
