"""Workers, memory, kills and the start. Usage: python benchmarks/batches/run.py [PART ...]"""

import multiprocessing
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import butfor

COLUMNS = [f"x{number}" for number in range(6)]
SPAWN = multiprocessing.get_context("spawn")


def explainer(model):
    """A model of a synthetic table."""
    data = pd.DataFrame(np.random.default_rng(0).integers(0, 100, (2000, 6)), columns=COLUMNS)
    labels = data.x0 + data.x1 + data.x2 - data.x3 > 110
    return butfor.TabularExplainer(model.fit(data, labels), data, target="opposite", labels=labels)


def forest():
    return explainer(RandomForestClassifier(100, random_state=0))


def rows(count):
    draws = random.Random(1)
    return ({name: draws.randrange(100) for name in COLUMNS} for _ in range(count))


def timed_run(count, number, out):
    tool = forest()
    tool.explain_many(rows(5))
    start = time.perf_counter()
    tool.explain_many(rows(count), out=out, workers=number)
    return time.perf_counter() - start


def workers(folder, count=12_000):
    """Wall time, with the workers' start, on a batch that keeps a core busy."""
    files = [folder / f"{number}.jsonl" for number in (1, 2)]
    one, two = (timed_run(count, number, out) for number, out in enumerate(files, 1))
    same = butfor.load(files[0], lazy=True) == butfor.load(files[1], lazy=True)
    print(f"{count:,} rows: {one:.1f} s on one worker, {two:.1f} s on two")
    print(f"Speed-up {one / two:.2f}; same answers: {same}")


def longer(folder):
    workers(folder, 48_000)


def peak_megabytes(count, out):
    explainer(LogisticRegression()).explain_many(rows(count), count=1, out=out)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def memory(folder):
    peaks = []
    for count in (10_000, 100_000):
        with ProcessPoolExecutor(1, SPAWN) as process:
            peaks.append(process.submit(peak_megabytes, count, folder / f"{count}").result())
        print(f"{count:,} inputs: peak {peaks[-1]:.0f} MB")
    print(f"Ratio {peaks[1] / peaks[0]:.2f}")


def kills(folder, times=50, count=40_000):
    """`kill -9` at random moments after a run has started to write."""
    tool, out, moments = explainer(LogisticRegression()), folder / "run.jsonl", random.Random(0)
    unbroken = tool.explain_many(rows(count), count=1, out=folder / "unbroken.jsonl")
    out.touch()
    killed = 0
    for _ in range(times):
        size = out.stat().st_size
        options = {"count": 1, "out": out}
        fork = multiprocessing.get_context("fork")
        process = fork.Process(target=tool.explain_many, args=(rows(count),), kwargs=options)
        process.start()
        while process.is_alive() and out.stat().st_size == size:
            time.sleep(0.001)
        time.sleep(moments.uniform(0, 0.2))
        process.kill()
        process.join()
        killed += process.exitcode == -9
    resumed = tool.explain_many(rows(count), count=1, out=out)
    with out.open("rb") as lines:
        print(f"{killed} kills: {sum(1 for _ in lines):,} lines for {count:,} inputs")
    print(f"Same as an unbroken run: {resumed == unbroken}")


def cpu_seconds(arguments, folder):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def start(folder):
    """Whole processes, taking turns. The first round fills the caches."""
    import joblib
    import skops.io

    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    data = pd.DataFrame(rows(2000))
    labels = data.sum(axis=1) > 330
    model = RandomForestClassifier(100, random_state=0).fit(data, labels)
    skops.io.dump(model, folder / "model.skops")
    joblib.dump(model, folder / "model.joblib")
    data.to_csv(folder / "data.csv", index=False)
    data[~labels][:3].to_csv(folder / "three.csv", index=False)
    tabular = "-m butfor tabular three.csv --data data.csv --target True --trust-model --model"
    commands = {
        "importing pandas and scikit-learn": ["-c", "import pandas, sklearn.ensemble"],
        "butfor --help": ["-m", "butfor", "--help"],
        "three rows, skops": [*tabular.split(), "model.skops"],
        "three rows, joblib": [*tabular.split(), "model.joblib"],
    }
    rounds = [[cpu_seconds(each, folder) for each in commands.values()] for _ in range(6)]
    medians = [statistics.median(seconds) for seconds in zip(*rounds[1:], strict=True)]
    for name, seconds in zip(commands, medians, strict=True):
        print(f"{name}: {seconds:.2f} CPU s, {seconds / medians[0]:.2f} times the import")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (workers, longer, memory, kills, start)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
