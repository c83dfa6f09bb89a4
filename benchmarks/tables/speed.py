"""CPU time against DiCE, and how time and memory grow."""

import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from peers import OutOfTime, capped, dice
from protocol import load
from sklearn.ensemble import RandomForestClassifier

import butfor

ROUNDS = 2
SINGLES = 3


def cpu_ms(work):
    started = time.process_time()
    work()
    return 1000 * (time.process_time() - started)


def against_dice(task, cap):
    """Milliseconds a query. The methods take turns, so that a busy spell slows them all alike."""
    # German credit and Titanic have fewer than 200 rejected test rows, so theirs repeat.
    queries = task.rejected.iloc[np.arange(200) % len(task.rejected)]
    explainers = {}

    def set_up(name, model):
        explainers[name] = butfor.TabularExplainer(model, task.train, 1, labels=task.labels)
        explainers[name].explain(queries.iloc[0])

    def dice_ms(explain, row):
        try:
            with capped(cap):
                return cpu_ms(lambda: explain(row.copy()))
        except OutOfTime:
            return 1000 * cap

    set_up("trees", task.model)  # Loads the compiled code.
    once = {
        "set_up": cpu_ms(lambda: set_up("trees", task.model)),
        "set_up_function": cpu_ms(lambda: set_up("function", task.model.predict_proba)),
    }
    peers = {method: dice(task, method) for method in ("random", "kdtree")}
    rounds = []
    for number in range(ROUNDS):
        rows = [queries.iloc[[number * SINGLES + i]] for i in range(SINGLES)]
        line = {f"dice_{m}": np.mean([dice_ms(e, row) for row in rows]) for m, e in peers.items()}
        line["one"] = np.mean([cpu_ms(lambda r=r: explainers["trees"].explain(r)) for r in rows])
        line["model_call"] = np.mean(
            [cpu_ms(lambda r=r: task.model.predict_proba(r)) for r in rows]
        )
        for name, explainer in explainers.items():
            line[f"batch_{name}"] = cpu_ms(lambda e=explainer: e.explain_many(queries)) / 200
        rounds.append(line)
    return pd.DataFrame(rounds).mean().to_dict() | once


def _peak_gb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def _many_rows(folder, sizes):
    task = load(folder, "phoneme")
    model = task.fit(RandomForestClassifier(20, max_depth=8, random_state=0))
    rejected = task.test[model.predict(task.test) != 1]
    explainer = butfor.TabularExplainer(model, task.train, 1, labels=task.labels)
    explainer.explain_many(rejected[:300])
    lines = []
    for size in sizes:
        rows = rejected.iloc[np.arange(size) % len(rejected)]
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / "run.jsonl"
            seconds = cpu_ms(lambda r=rows, p=path: explainer.explain_many(r, out=p)) / 1000
        lines.append({"case": f"{size:,} queries", "cpu_s": seconds, "peak_gb": _peak_gb()})
    return lines


def _large_reference():
    table = np.random.default_rng(0).random((1_000_000, 200), dtype=np.float32)
    data = pd.DataFrame(table, columns=[f"x{i}" for i in range(200)], copy=False)
    labels = (data.x0 + data.x1 + data.x2 > 1.8).to_numpy()
    model = RandomForestClassifier(30, max_depth=10, random_state=0).fit(data[:3000], labels[:3000])
    queries = data[-100:][~model.predict(data[-100:])][:20]
    started = time.process_time()
    results = butfor.TabularExplainer(model, data, True, labels=labels).explain_many(queries)
    found = sum(result.status == "found" for result in results)
    case = f"1,000,000 reference rows, 200 features: set-up, and {found} of 20 queries answered"
    return [{"case": case, "cpu_s": time.process_time() - started, "peak_gb": _peak_gb()}]


def growth(folder, sizes):
    """Each case runs in a process of its own, whose peak memory is then its alone."""
    for case, arguments in ((_large_reference, ()), (_many_rows, (folder, sizes))):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            yield from pool.submit(case, *arguments).result()
