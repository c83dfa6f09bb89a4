"""Every method's answers to the same queries, and the protocol's measures of them."""

import json
import time

import numpy as np
import pandas as pd
from peers import COUNT, PEERS, OutOfTime, capped
from protocol import UNCONSULTED

import butfor
from butfor._tabular.evaluation.metrics import centrality

PREFERENCES = ["balanced", "few_changes", "easiest", "safest", "similar_cases", "typical"]


def peer_answers(task, queries, explain, cap):
    """Each query's answers as records, and the CPU seconds that all took."""
    answers, started = [], time.process_time()
    for position in range(len(queries)):
        try:
            with capped(cap):
                found = explain(queries.iloc[[position]].copy())
            answers.append(json.loads(found.to_json(orient="records", double_precision=15)))
        except OutOfTime:
            answers.append([])
    return answers, time.process_time() - started


def stored_peer_answers(task, queries, name, cap, folder):
    """The peers take most of a run, so their answers are kept and read again."""
    path = folder / f"{task.name}-{name.replace(' ', '-')}-{len(queries)}-{cap:g}.json"
    if not path.exists():
        folder.mkdir(exist_ok=True)
        path.write_text(json.dumps(peer_answers(task, queries, PEERS[name](task), cap)))
    return json.loads(path.read_text())


def our_answers(explainer, queries, **options):
    explainer.explain(queries.iloc[0], **options)  # What is done once is timed in speed.py.
    started = time.process_time()
    results = explainer.explain_many(queries, count=COUNT, **options)
    seconds = time.process_time() - started
    return [[cf.input for cf in result.counterfactuals] for result in results], seconds


def measures(task, explainer, queries, answers, seconds):
    """Validity is over all that a method returns; the rest, over its distinct valid answers."""
    rows = pd.DataFrame([row for found in answers for row in found], columns=queries.columns)
    rows = rows.astype(dict.fromkeys(task.numbers, float) | dict.fromkeys(task.categories, str))
    rows["query"] = [number for number, found in enumerate(answers) for _ in found]
    line = {"coverage": 0.0, "cpu_ms": 1000 * seconds / len(queries)}
    if rows.empty:
        return line
    valid = task.model.predict(rows[queries.columns]) == 1
    line["valid"] = valid.mean()
    rows = rows[valid].drop_duplicates().reset_index(drop=True)
    if rows.empty:
        return line
    query, originals = rows.pop("query"), queries.reset_index(drop=True)
    originals = originals.iloc[query].reset_index(drop=True)
    # Some peers pass numbers through single precision, which is no change.
    moved = ~np.isclose(rows[task.numbers], originals[task.numbers].astype(float), 1e-6, 0)
    changed = np.hstack([moved, rows[task.categories] != originals[task.categories]])
    changes = pd.Series(changed.sum(axis=1).astype(float))
    distance = pd.Series(task.gower(rows, originals))
    sets = pd.Series(map(str, changed.tolist())).groupby(query).nunique()
    pooled = explainer.measure(
        queries.iloc[0], rows
    )  # Neither of its two measures needs the query.
    reference = explainer._reference
    points = reference.schema.encode(rows.to_dict("records"))
    verdicts = pd.Series({name: judge.predict(rows).mean() for name, judge in task.judges.items()})
    fidelity = np.average(verdicts[task.weights.index], weights=task.weights)
    return line | {
        "coverage": (query.value_counts() >= COUNT).sum() / len(queries),
        "different_sets": (sets >= COUNT).sum() / len(queries),
        "changes": changes.mean(),
        "changes_best": changes.groupby(query).min().mean(),
        "distance": distance.mean(),
        "distance_best": distance.groupby(query).min().mean(),
        "retrained": np.mean([model.predict(rows) for model in task.retrained]),
        "other_models": verdicts[UNCONSULTED].mean(),
        "logistic_and_boosting": verdicts[["logistic", "boosting"]].mean(),
        "fidelity": fidelity,
        "reliability": 0.75 * fidelity + 0.25 * line["valid"],
        "case_distance": pooled.case_distance,
        "centrality": pooled.centrality,
        # Eq. 4 divides by a distance, so one answer beside a central row can swamp the mean.
        "centrality_median": np.median(centrality(reference, 1, points)),
    }


def compare(task, queries, peers, cap, folder):
    """One line of measures for each method."""
    explainer = butfor.TabularExplainer(task.model, task.train, 1, labels=task.labels)
    wrapped = butfor.TabularExplainer(
        lambda rows: task.model.predict_proba(rows), task.train, 1, labels=task.labels
    )
    found = {name: stored_peer_answers(task, queries, name, cap, folder) for name in peers}
    for prefer in PREFERENCES:
        found[prefer] = our_answers(explainer, queries, prefer=prefer)
    found["balanced, as a function"] = our_answers(wrapped, queries)
    for letter in "abcde":
        found[f"T-COL {letter}"] = our_answers(explainer, queries, prefer=letter, method="tcol")
    for name, (answers, seconds) in found.items():
        yield {"method": name} | measures(task, explainer, queries, answers, seconds)
