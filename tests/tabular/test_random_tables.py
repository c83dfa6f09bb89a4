"""Over random tables, models and rules, no answer is invalid or breaks a rule."""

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
from tests.tabular.tables import PREFERENCES, pipeline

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


def assert_obeys(rules, before, after):
    moved = [
        n for n in before if before[n] != after[n] and not pd.isna([before[n], after[n]]).all()
    ]
    assert 1 <= len(moved) <= (rules.max_changes or 99)
    for name in moved:
        old, new = before[name], after[name]
        assert name not in rules.fixed
        assert not pd.isna(new)
        assert name not in rules.only_increase or new > old
        assert name not in rules.only_decrease or new < old
        assert name not in rules.ranges or rules.ranges[name][0] <= new <= rules.ranges[name][1]
        assert new in rules.allowed.get(name, [new])
        if name in rules.steps and not pd.isna(old):
            steps = (new - old) / rules.steps[name]
            assert steps == pytest.approx(round(steps), abs=1e-6)
    assert all(check(pd.DataFrame([after])).all() for check in rules.checks)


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
    for method in ("auto", "tcol"):
        results = explainer.explain_many(table[:8], prefer=PREFERENCES[seed % 6], method=method)
        assert {result.status for result in results} <= {"found", "none_found"}
        for own, result in zip(model.predict(table[:8]), results, strict=True):
            rows = [counterfactual.input for counterfactual in result.counterfactuals]
            assert not rows or (model.predict(pd.DataFrame(rows).astype(table.dtypes)) != own).all()
            for row in rows:
                assert_obeys(rules, result.original, row)
