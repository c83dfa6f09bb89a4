"""Run butfor, T-COL, DiCE and NICE side by side: python benchmarks/tables/run.py FOLDER"""

import argparse
import itertools
import sys
import time
from pathlib import Path

import pandas as pd
import quality
from peers import PEERS
from protocol import TABLES, load
from threadpoolctl import threadpool_limits

import butfor
from butfor._files.imports import import_object

PARTS = ["quality", "speed", "growth"]


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Holds adult.csv, german.csv and the others.")
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--tables", nargs="+", choices=list(TABLES), default=list(TABLES))
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS))
    parser.add_argument("--queries", type=int, default=40, help="A table.")
    parser.add_argument(
        "--seeds",
        type=int,
        nargs="+",
        default=[7, 8, 9],
        help="Splits. 0 to 3 were for tuning.",
    )
    parser.add_argument("--cap", type=float, default=3, help="A peer's CPU seconds a query.")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--llm", help="Add the LLM baseline: a model's name, or module:function.")
    parser.add_argument("--base-url", help="The server of --llm, if it is hosted.")
    parser.add_argument("--out", type=Path, default=Path("build/tables"))
    return parser.parse_args()


def tasks(options, seed=None):
    """The tables under one split, by default the first."""
    for name in options.tables:
        print(f"{name}...", file=sys.stderr, flush=True)
        yield load(options.folder, name, options.seeds[0] if seed is None else seed)


def report(title, table, path):
    table.to_csv(path)
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


def with_mean(lines):
    table = pd.DataFrame(lines).T
    table.loc["mean"] = table.mean()
    return table


def run_quality(options, out):
    from chart import draw

    table = pd.DataFrame(
        {"seed": seed, "table": task.name} | line
        for seed in options.seeds
        for task in tasks(options, seed)
        for line in quality.compare(
            task, task.rejected[: options.queries], options.peers, options.cap, out / f"seed-{seed}"
        )
    ).set_index(["seed", "table", "method"])
    table.to_csv(out / "quality-by-table.csv")
    means = table.groupby("method", sort=False).mean()
    report("Means over the tables", means, out / "quality.csv")
    splits = table.groupby(["method", "seed"]).mean().loc[quality.PREFERENCES]
    report("butfor on each split", splits, out / "splits.csv")
    best = table.distance_best.groupby(["method", "table"]).mean().unstack().loc[means.index]
    report("Distance of the best answer", best, out / "distance.csv")
    draw(means, out / "tables.png")


def run_speed(options, out):
    from speed import against_dice

    table = with_mean({task.name: against_dice(task, options.cap) for task in tasks(options)})
    fastest = table[["dice_random", "dice_kdtree"]].min(axis=1)
    for name in ("batch_trees", "one", "batch_function"):
        table[f"times_less_{name}"] = fastest / table[name]
    report("CPU milliseconds a query, and set-up", table, out / "speed.csv")


def run_growth(options, out):
    from speed import growth

    table = pd.DataFrame(growth(options.folder, options.sizes)).set_index("case")
    report("Growth", table, out / "growth.csv")


def generator(options):
    """A function from a prompt to a fresh sample."""
    if options.base_url:
        model = butfor.OpenAIGenerator(options.llm, base_url=options.base_url)
    elif ":" in options.llm:
        return import_object(options.llm)
    else:
        model = butfor.HuggingFaceGenerator(options.llm, max_new_tokens=200, temperature=0.7)
    seeds = itertools.count()
    return lambda prompt: model(prompt, seed=next(seeds))


def run_llm(options, out):
    from llm import llm

    lines, generate = {}, generator(options)
    for task in tasks(options):
        explain, queries = llm(task, generate), task.rejected[: options.queries]
        started = time.process_time()
        answers = [explain(queries.iloc[[i]]).to_dict("records") for i in range(len(queries))]
        seconds = time.process_time() - started
        explainer = butfor.TabularExplainer(task.model, task.train, 1, labels=task.labels)
        lines[task.name] = quality.measures(task, explainer, queries, answers, seconds)
    report(f"The LLM baseline, {options.llm}", with_mean(lines), out / "llm.csv")


def main():
    options = arguments()
    out = options.out
    out.mkdir(parents=True, exist_ok=True)
    runs = dict(zip(PARTS, [run_quality, run_speed, run_growth], strict=True))
    with threadpool_limits(1):
        for part in options.parts:
            runs[part](options, out)
        if options.llm:
            run_llm(options, out)


if __name__ == "__main__":
    main()
