"""Speed and reach of the exact search: `python benchmarks/proofs/run.py FOLDER [PART...]`.

FOLDER holds the five tables. The parts are tables, treecf, wide, linear and function. Times are
CPU time on one thread. The treecf part needs `pip install treecf`, which butfor itself does not.
"""

import math
import signal
import sys
import time
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import butfor

sys.path.insert(0, str(Path(__file__).parents[1] / "tables"))
import protocol
from peers import treecf_explainer

MODELS = {
    "LightGBM": lambda: LGBMClassifier(n_jobs=1, random_state=0, verbose=-1),
    "forest, depth 6": lambda: RandomForestClassifier(100, max_depth=6, random_state=0),
    "forest, full": lambda: RandomForestClassifier(100, random_state=0),
    "logistic": lambda: LogisticRegression(max_iter=1000),
}
TREES = list(MODELS)[:3]
ROWS, WIDE_ROWS, PEER_ROWS = 20, 15, 4
PEER_SECONDS = 3
SEED = 7
"""Of the splits and the wide tables. The search was tuned on seed 0."""
EXACT = {"method": "exact", "prefer": "easiest"}


@cache
def case(folder, table, family):
    """A task, its model, a warm explainer, and rows that the model rejects."""
    if isinstance(table, int):
        values, labels = make_classification(
            5000, table, n_informative=table // 2, n_redundant=table // 5, random_state=SEED
        )
        values = pd.DataFrame(values).add_prefix("x").round(3)
        task = protocol.Task(str(table), values[:4000], pd.Series(labels[:4000]), values[4000:])
    else:
        task = protocol.load(folder, table, SEED)
    model = task.fit(MODELS[family](), scaled=family == "logistic")
    rows = task.test[model.predict(task.test) != 1]
    explainer = butfor.TabularExplainer(model, task.train, 1)
    explainer.explain(rows.iloc[-1], **EXACT)
    return task, model, explainer, rows


def timed(function, *arguments, **options):
    started = time.process_time()
    value = function(*arguments, **options)
    return value, 1000 * (time.process_time() - started)


def is_proved(result):
    return result.proof is not None and result.proof.kind != "bound"


def questions(task):
    """The last leaves three columns free, which often makes the target impossible."""
    free = np.random.default_rng(0).choice(task.train.columns, 3, replace=False)
    few = butfor.Constraints(fixed=[name for name in task.train if name not in free])
    return {
        "least distance": EXACT,
        "fewest changes": EXACT | {"prefer": "few_changes"},
        "three free columns": EXACT | {"constraints": few},
    }


def on_tables(folder, families):
    lines = []
    for table in protocol.TABLES:
        for family in families:
            task, _, explainer, rows = case(folder, table, family)
            for question, options in questions(task).items():
                batch, together = timed(explainer.explain_many, rows[:ROWS], **options)
                for place, result in enumerate(batch):
                    _, alone = timed(explainer.explain, rows.iloc[place], **options)
                    outcome = is_proved(result), result.ending == "proved_impossible"
                    lines.append((question, family, *outcome, alone, together / len(batch)))
    columns = ["question", "model", "proved", "impossible", "alone", "batch"]
    table = pd.DataFrame(lines, columns=columns)
    measures = {
        "rows": ("proved", "size"),
        "proved": ("proved", "sum"),
        "impossible": ("impossible", "sum"),
        "ms_in_batch": ("batch", "median"),
        "ms_alone": ("alone", "median"),
        "ms_alone_95": ("alone", lambda times: times.quantile(0.95)),
        "alone_within_50": ("alone", lambda times: (times <= 50).mean()),
    }
    groups = [table, table.assign(question="all", model="all")]
    return pd.concat(
        each.groupby(["question", "model"], sort=False).agg(**measures) for each in groups
    )


def peer_answer(peer, point, target):
    """None if it takes too long. Its own limit is by the clock, which a busy machine would bias."""

    def stop(*_):
        raise TimeoutError

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, PEER_SECONDS)
    try:
        options = {"time_budget_s": math.inf, "node_budget": 10**12, "seed": 0}
        return peer.explain(point.astype(float), target, backend="exact", **options)
    except TimeoutError:
        return None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def beside_treecf(folder):
    import treecf

    lines = []
    for table in protocol.TABLES:
        for family in TREES:
            task, model, explainer, rows = case(folder, table, family)
            ours, spent = timed(explainer.explain_many, rows[:ROWS], **EXACT)
            peer = treecf_explainer(task, model)
            kind = treecf.Target.probability if family == "LightGBM" else treecf.Target.raw
            for result, point in zip(ours, model[0].transform(rows[:PEER_ROWS]), strict=False):
                theirs, took = timed(peer_answer, peer, point, kind(range=(0.5 + 1e-9, 1.0)))
                proved = getattr(theirs, "proof", None) == "optimal"
                distance = theirs.distance / task.train.shape[1] if proved else np.nan
                lead = result.counterfactuals[0].distance - distance
                outcome = is_proved(result), proved, abs(lead) <= 1e-5, lead > 1e-5
                lines.append((family, *outcome, spent / len(ours), took))
    counted = ["ours", "theirs", "same", "theirs_nearer"]
    table = pd.DataFrame(lines, columns=["model", *counted, "our_ms", "their_ms"])
    table["ratio"] = table.their_ms / table.our_ms
    table["ratio_where_both_proved"] = table.ratio.where(table.theirs)
    medians = dict.fromkeys(["our_ms", "their_ms", "ratio", "ratio_where_both_proved"], "median")
    both = pd.concat([table, table.assign(model="all")])
    return both.groupby("model", sort=False).agg(dict.fromkeys(counted, "sum") | medians)


def on_wide_tables(folder):
    lines = []
    for columns in (30, 50):
        for family in TREES:
            _, _, explainer, rows = case(folder, columns, family)
            for place in range(WIDE_ROWS):
                result, spent = timed(explainer.explain, rows.iloc[place], **EXACT)
                share = result.proof.lower_bound / result.counterfactuals[0].distance
                proved = is_proved(result)
                lines.append((columns, family, proved, proved and spent <= 1000, spent, share))
    table = pd.DataFrame(lines, columns=["columns", "model", "proved", "quickly", "ms", "share"])
    return table.groupby(["columns", "model"], sort=False).agg(
        rows=("proved", "size"),
        proved=("proved", "sum"),
        within_1_s=("quickly", "sum"),
        median_ms=("ms", "median"),
        most_ms=("ms", "max"),
        least_bound=("share", "min"),
    )


def as_a_function(folder):
    """How far the heuristic search is from the optimum, where it cannot read the model."""
    lines = []
    for table in protocol.TABLES:
        task, model, explainer, rows = case(folder, table, "forest, depth 6")
        blind = butfor.TabularExplainer(model.predict_proba, task.train, 1)
        least, found = (
            np.array([r.counterfactuals[0].distance if r.counterfactuals else np.inf for r in each])
            for each in (
                explainer.explain_many(rows[:ROWS], **EXACT),
                blind.explain_many(rows[:ROWS], prefer="easiest", reasons=0),
            )
        )
        lines += [(table, ratio) for ratio in found / least]
    table = pd.DataFrame(lines, columns=["table", "ratio"])
    both = pd.concat([table, table.assign(table="all")]).groupby("table", sort=False).ratio
    return both.agg(rows="size", within_5=lambda r: (r <= 1.05).sum(), least="min", most="max")


PARTS = {
    "tables": lambda folder: on_tables(folder, TREES),
    "treecf": beside_treecf,
    "wide": on_wide_tables,
    "linear": lambda folder: on_tables(folder, ["logistic"]),
    "function": as_a_function,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[2:] or PARTS:
        print(PARTS[part](sys.argv[1]).round(2).to_string(), end="\n\n", flush=True)
