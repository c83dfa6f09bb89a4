"""False alarms and power, in populations whose truth is EXPLAINED: `simulated.py [RUNS] [SEED]`.

The model accepts a `score` from a cut-off up, and only the score can change. Rejected rows fall
short by an exponential amount, so efforts are as skewed as those of a boosted model. Each run draws
a fresh population and takes it through the whole audit.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd

import butfor
from butfor._tabular.audit.run import audit_of

REJECTED, ACCEPTED = 1000, 500
CUTOFF, SHORTFALL = 500, 50
PENALTY = 0.4 * SHORTFALL
"""Added to half of the rows, this is a third of the mean that results."""

PLANTED = {
    "renters under 30": "housing == 'rent' and age < 30",
    "two numbers": "income < 26000 and utilization >= 0.75",
    "three conditions": "housing == 'rent' and purpose == 'car' and age >= 42",
}

EXPLAINED = {}
"""By score and cut-off, which settle a row's answer."""


def population(random, proxy=False):
    size = REJECTED + ACCEPTED
    rows = pd.DataFrame(
        {
            "sex": random.choice(["F", "M"], size),
            "region": random.choice(list("ABCDE"), size, p=[0.5, 0.3, 0.15, 0.04, 0.01]),
            "age": random.integers(22, 72, size),
            "housing": random.choice(["rent", "own", "mortgage"], size),
            "purpose": random.choice(["car", "home", "debts", "business"], size),
            "income": random.lognormal(10.6, 0.55, size).round(-2),
            "utilization": random.random(size).round(2),
            "inquiries": random.poisson(1.3, size),
            "lot": random.integers(0, 10_000, size),
        }
    )
    if proxy:
        rows["part_time"] = random.random(size) < np.where(rows.sex == "F", 0.8, 0.2)
    short = np.minimum(random.geometric(1 / SHORTFALL, REJECTED), CUTOFF)
    return rows.assign(score=np.append(CUTOFF - short, random.integers(600, 1000, ACCEPTED)))


def cutoffs(rows, penalised=None, penalty=0, barred=None, unlucky=0):
    """`unlucky` is a percentage without recourse that no short description picks out."""
    needs = CUTOFF + (penalty * rows.eval(penalised) if penalised else np.zeros(len(rows)))
    lacks = (rows.lot % 100 < unlucky) | (rows.eval(barred) if barred else False)
    return np.where(lacks, np.inf, needs)


def audits(runs, seed, by, bands=None, proxy=False, **rule):
    """Each population with its audit. Rows with the same score and cut-off are explained once."""
    random, needs = np.random.default_rng(seed), partial(cutoffs, **rule)
    reads = [name for name in population(random, proxy) if name in f"score lot {rule.values()}"]
    data = population(random, proxy)[reads][:1000].assign(score=np.arange(1000))
    fixed = [name for name in reads if name != "score"]
    rules = butfor.Constraints(fixed=fixed, ranges={"score": (0, 999)})
    explainer = butfor.TabularExplainer(
        lambda r: r.score >= needs(r), data, True, constraints=rules
    )
    for _ in range(runs):
        rows = population(random, proxy)
        # So that exactly REJECTED rows are rejected.
        rows = rows[(rows.index < REJECTED) | (rows.score >= needs(rows))].reset_index(drop=True)
        setting, people = explainer._population(rows, {})
        keys = list(
            zip(
                rows.score.clip(upper=600).where(np.isfinite(needs(rows)), 0),
                needs(rows),
                strict=True,
            )
        )
        new = {key: at for at, key in enumerate(keys) if key not in EXPLAINED}
        if new:
            EXPLAINED.update(zip(new, people.survey_of(np.array(list(new.values()))), strict=True))
        people.survey = lambda *_, keys=keys: [EXPLAINED[key] for key in keys]
        options = {"actions": 0, "out": None, "workers": 1, "cluster": None}
        yield rows[:REJECTED], audit_of(setting, people, by=by, bands=bands, **options)


def is_alarm(audit):
    return any(gap.significant for gap in audit.gaps) or bool(audit.subgroups)


def finds_gap(audit):
    return any(
        g.significant and (g.groups, g.measure) == (("F", "M"), "effort") for g in audit.gaps
    )


def recovers(rows, audit, planted):
    """Whether a reported subgroup and the planted one share 80% of their union."""
    truth = set(rows.query(planted).index)
    found = [set(each.people) for each in audit.subgroups if each.gap.measure == "no_recourse"]
    return any(len(truth & each) >= 0.8 * len(truth | each) for each in found)


def report(name, outcomes):
    outcomes = list(outcomes)
    print(f"| {name} | {sum(outcomes)} of {len(outcomes)} ({np.mean(outcomes):.1%}) |", flush=True)


def main(runs=200, seed=2000):
    for name, by, bands in [
        ("sex", "sex", None),
        ("five regions, from 1% to 50%", "region", None),
        ("sex and three bands of age", ["sex", "age"], {"age": [30, 50]}),
    ]:
        made = audits(runs if by == "sex" else runs // 2, seed := seed + 1, by, bands, unlucky=5)
        report(f"False alarms, by {name}", (is_alarm(audit) for _, audit in made))
    for name, options in {
        "direct": {"penalised": "sex == 'F'", "penalty": PENALTY},
        # The proxy sets the groups 60 points apart, and also applies to half of the rows.
        "through a proxy": {"penalised": "part_time", "penalty": SHORTFALL / 1.3, "proxy": True},
    }.items():
        made = audits(runs // 2, seed := seed + 1, "sex", **options)
        report(f"Gap found, {name}", (finds_gap(audit) for _, audit in made))
    for name, planted in PLANTED.items():
        made = audits(runs // 4, seed := seed + 1, None, barred=planted, unlucky=2)
        report(f"Subgroup recovered: {name}", (recovers(*each, planted) for each in made))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
