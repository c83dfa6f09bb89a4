import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from butfor import InputError, ModelError
from butfor._tabular.models.files import load_model_file

DATA = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 2)), columns=["a", "b"])
LABELS = (DATA.a > 0).astype(int)


@pytest.mark.parametrize(
    "classifier",
    [
        RandomForestClassifier(3, random_state=0),
        HistGradientBoostingClassifier(max_iter=3, random_state=0),
        KNeighborsClassifier(),
    ],
)
def test_a_skops_pipeline_opens_without_trust(tmp_path, classifier):
    scale = make_column_transformer((StandardScaler(), ["a"]), remainder="passthrough")
    model = make_pipeline(scale, classifier).fit(DATA, LABELS)
    skops.io.dump(model, tmp_path / "model.skops")
    loaded = load_model_file(str(tmp_path / "model.skops"))
    assert np.array_equal(loaded.predict_proba(DATA), model.predict_proba(DATA))


def test_a_skops_file_that_names_other_code_needs_trust(tmp_path):
    skops.io.dump(FunctionTransformer(joblib.hash), tmp_path / "model.skops")
    with pytest.raises(InputError, match=r"joblib.hashing.hash.*--trust-model"):
        load_model_file(str(tmp_path / "model.skops"))


@pytest.mark.parametrize("suffix", ["json", "ubj"])
@pytest.mark.parametrize("kind", [xgboost.XGBClassifier, xgboost.XGBRegressor])
def test_xgboost_files_predict_as_saved(tmp_path, kind, suffix):
    model = kind(n_estimators=3, random_state=0).fit(DATA, LABELS)
    model.save_model(tmp_path / f"model.{suffix}")
    loaded = load_model_file(str(tmp_path / f"model.{suffix}"))
    assert np.array_equal(loaded.predict(DATA), model.predict(DATA))


@pytest.mark.parametrize("kind", [lightgbm.LGBMClassifier, lightgbm.LGBMRegressor])
def test_lightgbm_files_predict_as_saved(tmp_path, kind):
    model = kind(n_estimators=3, random_state=0, verbose=-1).fit(DATA, LABELS)
    model.booster_.save_model(tmp_path / "model.txt")
    loaded = load_model_file(str(tmp_path / "model.txt"))
    assert np.allclose(loaded.predict(DATA), model.predict(DATA))
    assert hasattr(loaded, "predict_proba") == hasattr(model, "predict_proba")


def test_a_text_file_opens_as_windows_saves_it(tmp_path):
    model = lightgbm.LGBMRegressor(n_estimators=3, verbose=-1).fit(DATA, LABELS)
    (tmp_path / "model.txt").write_text(model.booster_.model_to_string(), "utf-8-sig", None, "\r\n")
    loaded = load_model_file(str(tmp_path / "model.txt"))
    assert np.allclose(loaded.predict(DATA), model.predict(DATA))


@pytest.mark.parametrize(
    "estimator",
    [
        GridSearchCV(LogisticRegression(), {"C": [1, 2]}, scoring="roc_auc", cv=2),
        TunedThresholdClassifierCV(LogisticRegression(), cv=2),
        HistGradientBoostingClassifier(max_iter=2, categorical_features=["c"]),
        make_pipeline(SelectKBest(k=1), LogisticRegression()),
    ],
)
def test_skops_files_of_searches_and_selectors_open_without_trust(tmp_path, estimator):
    data = DATA.assign(c=(DATA.b > 0) * 1)
    skops.io.dump(estimator.fit(data, LABELS), tmp_path / "model.skops")
    loaded = load_model_file(str(tmp_path / "model.skops"))
    assert np.array_equal(loaded.predict(data), estimator.predict(data))


def test_a_pickle_opens_only_with_trust(tmp_path):
    joblib.dump(LogisticRegression(C=7), tmp_path / "model.joblib")
    with pytest.raises(InputError, match="--trust-model"):
        load_model_file(str(tmp_path / "model.joblib"))
    assert load_model_file(str(tmp_path / "model.joblib"), trust=True).C == 7


def test_a_model_is_imported_by_module_or_file(tmp_path, monkeypatch):
    (tmp_path / "my_scoring.py").write_text("def score(rows):\n    return 42\n")
    monkeypatch.chdir(tmp_path)
    assert load_model_file("my_scoring:score")(None) == 42
    assert load_model_file(f"{tmp_path}/my_scoring.py:score")(None) == 42
    with pytest.raises(InputError, match="Did you mean 'score'"):
        load_model_file("my_scoring:scor")
    with pytest.raises(ModelError, match="no_such_module"):
        load_model_file("no_such_module:score")
