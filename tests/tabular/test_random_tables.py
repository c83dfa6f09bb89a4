"""Over random tables and rules, answers are found, and none is invalid or breaks a rule."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import butfor
from tests.tabular.tables import PREFERENCES, answers, pipeline

LEVELS = ["p", "q", "r", "s"]
ROWS = 120


def random_table(random):
    makers = [
        lambda: random.normal(0, 10.0 ** random.integers(-4, 6), ROWS),
        lambda: random.lognormal(2, 1, ROWS).round(random.integers(3)),
        lambda: random.integers(-5, random.integers(1, 90), ROWS),
        lambda: np.where(random.random(ROWS) < 0.2, np.nan, random.random(ROWS)),
        lambda: random.random(ROWS).astype("float32"),
        lambda: random.choice(LEVELS, ROWS),
    ]
    table = pd.DataFrame(
        {f"c{i}": makers[random.integers(6)]() for i in range(random.integers(2, 7))}
    )
    merit = table.rank(pct=True).fillna(0.5) @ random.normal(size=table.shape[1])
    return table, (merit > merit.median()) * 1


def random_rules(random, table):
    rules = {name: {} for name in ("ranges", "allowed", "ordered", "steps", "costs")}
    rules |= {"fixed": [], "only_increase": [], "only_decrease": [], "checks": []}
    numbers = table.select_dtypes("number").columns
    for name, column in table.items():
        if (way := random.integers(8)) < 3:
            rules[["fixed", "only_increase", "only_decrease"][way]].append(name)
        if way == 0:
            continue
        values = sorted(random.choice(column.dropna(), 3).tolist())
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


def obeys_column(rules, name, old, new):
    steps = (new - old) / rules.steps[name] if name in rules.steps and not pd.isna(old) else 0
    return (
        name not in rules.fixed
        and not pd.isna(new)
        and (name not in rules.only_increase or new > old)
        and (name not in rules.only_decrease or new < old)
        and (name not in rules.ranges or rules.ranges[name][0] <= new <= rules.ranges[name][1])
        and new in rules.allowed.get(name, [new])
        and abs(steps - round(steps)) < 1e-6
    )


def obeys(rules, before, after):
    moved = [
        n for n in before if before[n] != after[n] and not pd.isna([before[n], after[n]]).all()
    ]
    return (
        1 <= len(moved) <= (rules.max_changes or 99)
        and all(obeys_column(rules, name, before[name], after[name]) for name in moved)
        and all(check(pd.DataFrame([after])).all() for check in rules.checks)
    )


def has_an_answer(model, table, rules, row, own):
    """Whether giving one column another row's value is enough, found without butfor."""
    tried = pd.concat([table.assign(**{n: row[n] for n in table if n != name}) for name in table])
    flipped = tried[model.predict(tried.astype(table.dtypes)) != own]
    return any(obeys(rules, row, after) for after in flipped.to_dict("records"))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(18))
def test_no_answer_is_invalid_or_breaks_a_rule(seed):
    random = np.random.default_rng(seed)
    table, labels = random_table(random)
    rules = random_rules(random, table)
    estimator = [
        RandomForestClassifier(10, random_state=0),
        GradientBoostingClassifier(n_estimators=10, random_state=0),
        DecisionTreeClassifier(random_state=0),
        LogisticRegression(),
    ][random.integers(4)]
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    model = pipeline(estimator, numbers, table.select_dtypes(exclude="number")).fit(table, labels)
    explainer = butfor.TabularExplainer(model, table, "opposite", labels=labels, constraints=rules)
    options = {"prefer": PREFERENCES[seed % 6]}
    for method in ("auto", "tcol"):
        results = explainer.explain_many(table[:8], method=method, **options)
        missed = 0
        for own, result in zip(model.predict(table[:8]), results, strict=True):
            if result.status == "none_found":
                missed += has_an_answer(model, table, rules, result.original, own)
                continue
            assert (model.predict(answers(result, table)) != own).all()
            assert all(obeys(rules, result.original, cf.input) for cf in result.counterfactuals)
        # The grid can step over a forest's narrow pocket. T-COL only borrows prototypes' values.
        assert missed <= 1 or method == "tcol"
        unruled = butfor.TabularExplainer(model, table).explain(table[:1], method=method, **options)
        assert (model.predict(answers(unruled, table)) != model.predict(table[:1])).all()
