"""The tables of docs/benchmarks/decisions.md, from the results that `run` saved.

python -m benchmarks.decisions.report FOLDER
"""

import argparse
import json
import math
import statistics
from functools import cache
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import butfor
from benchmarks.decisions import forms, reviews
from benchmarks.decisions.run import METHODS, Oracle

FLUENCY_MODEL = "openai-community/gpt2"
"""Gives the perplexity. No search uses it."""
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@cache
def fluency_model():
    return AutoModelForCausalLM.from_pretrained(FLUENCY_MODEL), AutoTokenizer.from_pretrained(
        FLUENCY_MODEL
    )


@torch.no_grad()
def surprises(texts):
    """GPT-2's mean negative log-probability of a token, for each text."""
    model, tokenizer = fluency_model()
    rows = [[tokenizer.bos_token_id, *ids] for ids in tokenizer(texts).input_ids]
    ids = torch.tensor([row + [0] * (max(map(len, rows)) - len(row)) for row in rows])
    losses = -model(ids).logits[:, :-1].log_softmax(-1).gather(2, ids[:, 1:, None])
    return [float(loss[: len(row) - 1].mean()) for loss, row in zip(losses, rows, strict=True)]


def perplexities(results):
    found = {r.original: r.counterfactuals[0].input for r in results if r.counterfactuals}
    values = map(math.exp, surprises(list(found.values()))) if found else ()
    return dict(zip(found, values, strict=True))


def saved(folder, task):
    paths = {name: folder / f"{task}-{name}.jsonl" for name in METHODS}
    runs = {name: butfor.load(path) for name, path in paths.items() if path.exists()}
    if {"auto", "auto-unlimited"} <= runs.keys():
        again = {result.original: result for result in runs["auto-unlimited"]}
        merged = [again.pop(result.original, result) for result in runs["auto"]]
        runs["auto-unlimited"] = merged + list(again.values())
    return {name: results for name, results in runs.items() if results}


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |")


def header(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def seconds(results):
    return f"{statistics.fmean(result.usage.seconds for result in results):.1f}"


def review_tables(runs):
    fluency = {name: perplexities(results) for name, results in runs.items()}
    header(
        *("Method", "Flipped", "Median words changed", "GPT-2 perplexity", "Min. fluency"),
        *("BERTScore", "Aggregate", "CPU s"),
    )
    for name, results in runs.items():
        metrics = butfor.DecisionMetrics.of(results, encoder=ENCODER, threshold=0.9)
        row(
            name,
            f"{len(fluency[name])} of {len(results)}",
            f"{metrics.median_changes or math.nan:g}",
            f"{statistics.median(fluency[name].values() or [math.nan]):,.0f}",
            f"{metrics.min_fluency:.0e}",
            f"{metrics.bertscore:.3f}",
            f"{metrics.aggregate:.0%}",
            seconds(results),
        )
    originals = surprises([result.original for result in runs["auto"]])
    print(f"\nThe originals' median perplexity: {math.exp(statistics.median(originals)):,.0f}")
    for name in ("gcg", "pez", "drivex"):
        both = fluency["auto"].keys() & fluency.get(name, {}).keys()
        wins = sum(fluency["auto"][text] < fluency[name][text] for text in both)
        print(f"auto is more fluent than {name} on {wins} of the {len(both)} that both flip.")
    shown = [name for name in ("auto", "drivex", "pez", "gcg") if name in runs]
    header("Review", *shown)
    for results in list(zip(*(runs[name] for name in shown), strict=False))[:8]:
        row(results[0].original, *map(edits, results))


def edits(result):
    changes = result.counterfactuals[0].changes if result.counterfactuals else ()
    return "; ".join(f"`{c.before}` → `{c.after}`" for c in changes) or "none found"


def form_table(runs, cases):
    header("Method", "Flipped", "Fits the template", "Found", "With the fewest slots", "CPU s")
    for name, results in runs.items():
        metrics, total = butfor.DecisionMetrics.of(results), len(results)
        fewest = sum(
            len(answer.changes) <= case["needed"]
            for result, case in zip(results, cases, strict=False)
            for answer in result.counterfactuals
        )
        shares = (metrics.flip_rate, metrics.template_fitness, metrics.aggregate, fewest / total)
        row(name, *(f"{round(share * total)} of {total}" for share in shares), seconds(results))
    print(f"\nForms that need two slots: {sum(case['needed'] == 2 for case in cases)}")


def recheck(task, runs):
    """Every returned edit again, by plain transformers calls and a fresh parse."""
    oracle = Oracle(task)
    answers = {
        (answer.input, result.target)
        for results in runs.values()
        for result in results
        for answer in result.counterfactuals
    }
    for text, _ in answers if task is forms else ():
        forms.FORM.parse(text)  # Raises if an edit does not fit.
    holding = sum(oracle.decide(text) == target for text, target in answers)
    print(f"\n{holding} of {len(answers)} different edits hold when encoded afresh.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    if review_runs := saved(folder, "reviews"):
        review_tables(review_runs)
    if form_runs := saved(folder, "forms"):
        form_table(form_runs, json.loads((folder / "forms.json").read_text()))
    recheck(reviews, review_runs)
    recheck(forms, form_runs)


if __name__ == "__main__":
    main()
