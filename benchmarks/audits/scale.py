"""The CPU time and memory of a large audit under LightGBM: `scale.py FOLDER [ROWS]`."""

import resource
import sys
import time

import tasks

import butfor
from butfor._tabular.population import LEAST_EFFORT

SAMPLED = 20
"""Explaining alone is timed on one row in so many, and scaled."""


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def main(folder, size="100000"):
    task = tasks.load(folder, "loans", "lightgbm", 1)
    rules = butfor.Constraints(fixed=[*tasks.RULES["loans"].fixed, "dti"])
    explainer = butfor.TabularExplainer(task.model, task.train, 1, constraints=rules)
    rows = tasks.loan_book(folder, int(size), seed=2).drop(columns="repaid")
    explainer.audit(rows[:100], actions=0)  # Compiles the kernels.
    explainer.explain_many(rows[:100])
    sample, marks = rows[::SAMPLED], {}
    alone = {
        "the audit's options": seconds(lambda: explainer.explain_many(sample, **LEAST_EFFORT)),
        "the default options": seconds(lambda: explainer.explain_many(sample)),
    }

    def audit():
        with butfor.on_progress(lambda at: marks.update({at.task: time.process_time() - start})):
            page = explainer.audit(rows, by=["sex", "age"], bands={"age": [30, 50]}).to_html()
        print(f"The page has {len(page) / 1e6:.1f} MB")

    start = time.process_time()
    whole = seconds(audit)
    print(f"The audit and its page: {whole:.0f} s. Its stages ended at {marks}")
    for name, each in alone.items():
        print(f"{whole / each / SAMPLED:.2f} times explaining with {name} ({each * SAMPLED:.0f} s)")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


if __name__ == "__main__":
    main(*sys.argv[1:])
