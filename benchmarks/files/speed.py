"""Reading CSV files, beside pandas. Usage: python benchmarks/files/speed.py [time|memory]"""

import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from butfor._files.tables import read_table

REPEATS = 7
JOBS = ["nurse", "cook", "civil servant", "driver", "teacher", "self-employed"]


def loans(rows):
    """20 columns: counts, amounts, rates with missing values, categories and an outcome."""
    draws = np.random.default_rng(0)
    table = {f"count{n}": draws.integers(0, 80, rows) for n in range(6)}
    table |= {f"amount{n}": draws.lognormal(9, 1, rows).round(2) for n in range(6)}
    for n in range(3):
        table[f"rate{n}"] = np.where(draws.random(rows) < 0.05, np.nan, draws.random(rows).round(4))
    table |= {f"job{n}": draws.choice(JOBS, rows) for n in range(4)}
    return pd.DataFrame(table | {"risk": np.where(table["count0"] > 40, "good", "bad")})


def floats(rows):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 20))).add_prefix("x")


def integers(rows):
    return pd.DataFrame(np.random.default_rng(0).integers(0, 1000, (rows, 20))).add_prefix("x")


def named(rows):
    return loans(rows).assign(job0=[f"Doe, J. {n:x}" for n in range(rows)])


# The table, how it is written, and a title. pandas is told all of these; butfor none.
FORMS = {
    "Mixed columns": (loans, {}, ""),
    "Whole numbers": (integers, {}, ""),
    "17-digit numbers": (floats, {}, ""),
    "Quoted text and names": (named, {"quoting": csv.QUOTE_NONNUMERIC}, ""),
    "Title, `;`, decimal commas, CRLF": (
        loans,
        {"sep": ";", "decimal": ",", "lineterminator": "\r\n"},
        "Loan book, May\r\n",
    ),
}


def write(path, rows, make, options, title):
    table = make(rows)
    with path.open("w", newline="") as stream:
        stream.write(title)
        table.to_csv(stream, index=False, **options)
    return table


def cpu_seconds(read, *arguments, **options):
    start = time.process_time()
    read(*arguments, **options)
    return time.process_time() - start


def times(folder):
    print("| 300,000 rows of 20 columns | pandas | butfor | Ratio |\n|---|---|---|---|")
    for name, (make, options, title) in FORMS.items():
        path = folder / "table.csv"
        written = write(path, 300_000, make, options, title)
        pd.testing.assert_frame_equal(read_table(path), written, check_exact=True)
        told = {key: options[key] for key in ("sep", "decimal") if key in options}
        pairs = [
            (
                cpu_seconds(pd.read_csv, path, skiprows=title.count("\n"), **told),
                cpu_seconds(read_table, path),
            )
            for _ in range(REPEATS)
        ]
        theirs, ours = np.min(pairs, axis=0)
        print(f"| {name} | {theirs:.2f} s | {ours:.2f} s | {ours / theirs:.1f} |", flush=True)


def peak(code):
    """The most resident memory of a fresh process, imports included. Linux only."""
    report = "\nprint([l for l in open('/proc/self/status') if 'VmHWM' in l][0].split()[1])"
    run = subprocess.run([sys.executable, "-c", code + report], capture_output=True, check=True)
    return f"{int(run.stdout.split()[-1]) * 1024 / 1e6:,.0f} MB"


def memory(folder):
    print("| A million rows of 20 columns | On disk | pandas | butfor | Streamed |")
    print("|---|---|---|---|---|")
    path, imports = folder / "table.csv", "from butfor._files.tables import *\nimport pandas\n"
    for name in ("Mixed columns", "17-digit numbers"):
        write(path, 1_000_000, *FORMS[name])
        readers = ("pandas.read_csv({!r})", "read_table({!r})", "for row in Table({!r}): pass")
        peaks = " | ".join(peak(imports + reader.format(str(path))) for reader in readers)
        print(f"| {name} | {path.stat().st_size / 1e6:.0f} MB | {peaks} |", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["time", "memory"]:
        with tempfile.TemporaryDirectory() as scratch:
            {"time": times, "memory": memory}[part](Path(scratch))
