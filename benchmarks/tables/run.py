"""Run butfor, T-COL, DiCE and NICE side by side: python benchmarks/tables/run.py FOLDER"""

import argparse
import itertools
import sys
import time
from functools import cache
from pathlib import Path

import pandas as pd
import quality
from peers import COUNT, PEERS
from protocol import TABLES, UNSEEN, load
from threadpoolctl import threadpool_limits

import butfor
from butfor._files.imports import import_object

PARTS = ["quality", "speed", "growth"]


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Holds adult.csv, german.csv and the others.")
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS)
    tables = [*TABLES, *UNSEEN]
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS))
    parser.add_argument("--queries", type=int, default=40, help="A table.")
    parser.add_argument(
        "--seeds", type=int, nargs="+", default=[20], help="Splits. 0 to 9 were seen in tuning."
    )
    parser.add_argument("--cap", type=float, default=3, help="A peer's CPU seconds a query.")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--llm", help="Add the LLM baseline: a model's name, or module:function.")
    parser.add_argument("--base-url", help="The server of --llm, if it is hosted.")
    parser.add_argument("--out", type=Path, default=Path("build/tables"))
    return parser.parse_args()


@cache
def task_of(folder, name, seed):
    return load(folder, name, seed)


def tasks(options, seed=None):
    """The tables under one split, by default the first."""
    for name in options.tables:
        print(f"{name}...", file=sys.stderr, flush=True)
        yield task_of(options.folder, name, options.seeds[0] if seed is None else seed)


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
    by_table = table.groupby(["table", "method"], sort=False).mean()
    is_unseen = by_table.index.get_level_values("table").isin(UNSEEN)
    for name, part in {"unseen": by_table[is_unseen], "paper": by_table[~is_unseen]}.items():
        if len(part):
            means = part.groupby("method", sort=False).mean()
            report(f"Means over the {name} tables", means, out / f"quality-{name}.csv")
            draw(means, out / f"tables-{name}.png")
    weights = pd.DataFrame({task.name: task.weights for task in tasks(options)})
    report("The judges' weights (Table 3)", weights, out / "weights.csv")
    for measure in ("distance_best", "reliability", "cpu_ms"):
        report(measure, by_table[measure].unstack("table", sort=False), out / f"{measure}.csv")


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
    """A function from a prompt to five fresh samples. Only a local model's are constrained."""
    if options.base_url:
        model = butfor.OpenAIGenerator(options.llm, base_url=options.base_url)
        seeds = itertools.count()
        return lambda prompt, _: [model(prompt, seed=next(seeds)) for _ in range(COUNT)]
    if ":" in options.llm:
        function = import_object(options.llm)
        return lambda prompt, _: [function(prompt) for _ in range(COUNT)]
    from constrained import RowSampler

    return RowSampler(options.llm, COUNT)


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
