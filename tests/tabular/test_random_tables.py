"""Over random tables, rules and models, answers are found, and none is invalid or impossible.

The tables have special codes, dummies and gaps. butfor gets their columns in another order than
the model did, and rows with their levels in another case.
"""

from collections import defaultdict

import catboost
import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import skl2onnx
import torch
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import butfor
from tests.tabular.tables import PREFERENCES, answers, pipeline

LEVELS = ["p", "q", "r", "s"]
CODES = [-7, -8, -9]
ROWS = 120


def random_table(random, numbers_only):
    """A column with special codes is called k0, k1...; the dummies of c0 are c0_p, c0_q..."""
    makers = [
        lambda: random.normal(0, 10.0 ** random.integers(-4, 6), ROWS),
        lambda: random.lognormal(2, 1, ROWS).round(random.integers(3)),
        lambda: random.integers(-5, random.integers(1, 90), ROWS),
        lambda: np.where(random.random(ROWS) < 0.2, np.nan, random.random(ROWS)),
        lambda: random.random(ROWS).astype("float32"),
        lambda: random.choice(LEVELS, ROWS),
        lambda: random.choice(LEVELS, ROWS),
        lambda: random.choice([*range(12), *CODES], ROWS),
    ]
    kinds = enumerate(random.integers(len(makers), size=random.integers(2, 7)))
    table = pd.DataFrame({f"{'k' if kind == 7 else 'c'}{i}": makers[kind]() for i, kind in kinds})
    merit = table.rank(pct=True).fillna(0.5) @ random.normal(size=table.shape[1])
    encoded = [name for name in texts(table) if numbers_only or random.random() < 0.4]
    table = pd.get_dummies(table, columns=encoded, drop_first=random.random() < 0.5, dtype=int)
    return table.fillna(0.5) if numbers_only else table, (merit.rank() > ROWS / 2) * 1


def texts(table):
    return table.select_dtypes(exclude="number").columns.tolist()


def features(columns):
    grouped = defaultdict(list)
    for name in columns:
        grouped[name.partition("_")[0]].append(name)
    return grouped


def real_values(column):
    return column[~column.isin(CODES)] if column.name.startswith("k") else column.dropna()


def random_rules(random, table):
    rules = {name: {} for name in ("ranges", "allowed", "ordered", "steps", "costs", "special")}
    rules |= {"fixed": [], "only_increase": [], "only_decrease": [], "checks": []}
    numbers = [name for name in table.select_dtypes("number") if "_" not in name]
    for name, column in table.items():
        if name.startswith("k") and random.random() < 0.5:
            rules["special"][name] = CODES
        if (way := random.integers(16 if "_" in name else 8)) < 3:
            rules[["fixed", "only_increase", "only_decrease"][way]].append(name)
        if way == 0 or "_" in name:
            continue
        values = sorted(random.choice(real_values(column), 3).tolist())
        if name not in numbers:
            rules["ordered"][name] = LEVELS
        elif random.random() < 0.3:
            whole = column.dtype.kind == "i"
            rules["steps"][name] = 2 if whole else float(f"{column.std() / 3:.1g}")
        if random.random() < 0.3:
            rules["ranges"][name] = (values[0], values[2])
        if random.random() < 0.2:
            rules["allowed"][name] = values
        rules["costs"][name] = random.choice([0.1, 1, 30])
    if len(numbers) > 1 and random.random() < 0.4:
        rules["checks"] = [lambda rows: ~(rows[numbers[0]] > rows[numbers[1]] + 1)]
    return butfor.Constraints(**rules, max_changes=random.choice([None, 1, 2]))


def of_pipeline(estimator):
    def fit(table, labels):
        numbers = make_pipeline(SimpleImputer(), StandardScaler())
        model = pipeline(estimator, numbers, texts(table)).fit(table, labels)
        return model, model.predict

    return fit


def of_function(table, labels):
    model, predict = of_pipeline(RandomForestClassifier(5, random_state=0))(table, labels)
    return (lambda rows: model.predict_proba(rows[table.columns])), predict


def of_booster(model):
    def fit(table, labels):
        categories = dict.fromkeys(texts(table), pd.CategoricalDtype(LEVELS))
        model.fit(table.astype(categories), labels)
        return model, lambda rows: model.predict(rows.astype(categories))

    return fit


def of_catboost(table, labels):
    quiet = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
    model = catboost.CatBoostClassifier(10, depth=3, cat_features=texts(table), **quiet)
    return model.fit(table, labels), model.predict


def of_torch(table, labels):
    fitted = LogisticRegression().fit((table - table.mean()) / table.std(), labels)
    weights = fitted.coef_[0] / table.std().to_numpy()
    model = torch.nn.Linear(table.shape[1], 2).double()
    model.weight.data = torch.tensor(np.array([0 * weights, weights]))
    model.bias.data = torch.tensor([0, fitted.intercept_[0] - weights @ table.mean()])
    return model, lambda rows: model(torch.tensor(rows.to_numpy(float))).argmax(1).numpy()


def of_onnx(table, labels):
    sample = table.astype("float32")
    columns = make_column_transformer((StandardScaler(), list(table)))
    fitted = make_pipeline(columns, DecisionTreeClassifier(max_depth=4, random_state=0))
    graph = skl2onnx.to_onnx(fitted.fit(sample, labels), sample[:1], target_opset=17)
    session = onnxruntime.InferenceSession(graph.SerializeToString())

    def predict(rows):
        return session.run(None, {n: c.to_numpy("float32")[:, None] for n, c in rows.items()})[0]

    return session, predict


SMALL = {"n_estimators": 10, "random_state": 0}
FAMILIES = {
    "forest": of_pipeline(RandomForestClassifier(**SMALL)),
    "boosting": of_pipeline(GradientBoostingClassifier(**SMALL)),
    "tree": of_pipeline(DecisionTreeClassifier(random_state=0)),
    "linear": of_pipeline(LogisticRegression()),
    "function": of_function,
    "xgboost": of_booster(xgboost.XGBClassifier(**SMALL, enable_categorical=True, n_jobs=1)),
    "lightgbm": of_booster(
        lightgbm.LGBMClassifier(**SMALL, min_child_samples=5, verbose=-1, n_jobs=1)
    ),
    "catboost": of_catboost,
    "torch": of_torch,
    "onnx": of_onnx,
}


def obeys_column(rules, name, old, new):
    has_amount = not pd.isna(old) and not (name.startswith("k") and old in CODES)
    steps = (new - old) / rules.steps[name] if name in rules.steps and has_amount else 0
    return (
        name not in rules.fixed
        and not pd.isna(new)
        and not (name.startswith("k") and new < 0)
        and (name not in rules.only_increase or (has_amount and new > old))
        and (name not in rules.only_decrease or (has_amount and new < old))
        and (name not in rules.ranges or rules.ranges[name][0] <= new <= rules.ranges[name][1])
        and new in rules.allowed.get(name, [new])
        and abs(steps - round(steps)) < 1e-6
    )


def moved(before, after):
    return [n for n in before if before[n] != after[n] and not pd.isna([before[n], after[n]]).all()]


def obeys(rules, before, after):
    names = moved(before, after)
    return (
        1 <= len(features(names)) <= (rules.max_changes or 99)
        and all(obeys_column(rules, name, before[name], after[name]) for name in names)
        and all(check(pd.DataFrame([after])).all() for check in rules.checks)
    )


def is_possible(table, before, after):
    """Whether each new value is of the kind, and within the range, that its column has."""
    for name, columns in features(moved(before, after)).items():
        new, real = after[columns[0]], real_values(table[columns[0]])
        if name not in table:
            group = table[features(table)[name]]
            fits = (group == pd.Series(after)[group.columns]).all(axis=1).any()
        elif name in texts(table):
            fits = new in LEVELS
        else:
            is_whole = new % 1 == 0 or real.dtype.kind == "f"
            fits = is_whole and real.min() <= real.dtype.type(new) <= real.max()
        if not fits:
            return False
    return True


def has_an_answer(predict, table, rules, row, own):
    """Whether giving one feature another row's value is enough, found without butfor."""
    tried = pd.concat(
        table.assign(**{name: row[name] for name in table if name not in columns})
        for columns in features(table).values()
    )
    flipped = tried[predict(tried.astype(table.dtypes)) != own]
    return any(obeys(rules, row, after) for after in flipped.to_dict("records"))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(20))
def test_no_answer_is_invalid_breaks_a_rule_or_holds_an_impossible_value(seed):
    random, family = np.random.default_rng(seed), list(FAMILIES)[seed % len(FAMILIES)]
    table, labels = random_table(random, numbers_only=family in ("torch", "onnx"))
    rules = random_rules(random, table)
    model, predict = FAMILIES[family](table, labels)
    # A torch module knows its columns by position alone.
    data = table if family == "torch" else table.sample(frac=1, axis=1, random_state=seed)
    rows = table[:8].assign(**{name: table[name][:8].str.upper() + " " for name in texts(table)})
    explainer = butfor.TabularExplainer(model, data, "opposite", labels=labels, constraints=rules)
    prefer = PREFERENCES[(seed + seed // len(FAMILIES)) % len(PREFERENCES)]
    for method in ("auto", "tcol"):
        results = explainer.explain_many(rows.iloc[:, ::-1], method=method, prefer=prefer)
        clean = table[:8].to_dict("records")
        for row, own, result in zip(clean, predict(table[:8]), results, strict=True):
            if result.status == "none_found":
                # T-COL only borrows prototypes' values, so it may miss an answer.
                assert method == "tcol" or not has_an_answer(predict, table, rules, row, own)
                continue
            assert (predict(answers(result, table)) != own).all()
            assert all(obeys(rules, row, cf.input) for cf in result.counterfactuals)
            assert all(is_possible(table, row, cf.input) for cf in result.counterfactuals)
    unruled = butfor.TabularExplainer(model, data).explain(rows[:1], prefer=prefer)
    assert (predict(answers(unruled, table)) != predict(table[:1])).all()
    assert all(is_possible(table, clean[0], cf.input) for cf in unruled.counterfactuals)
