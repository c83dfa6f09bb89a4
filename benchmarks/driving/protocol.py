"""What the driving experiments share: planners, test scenes, saved searches and measures.

Every search is saved scene by scene in the work folder, so an experiment resumes, and reuses the
searches of the others. Delete the folder after changing a search or a planner.
"""

import argparse
import json
import os
import time
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice
from pathlib import Path
from statistics import fmean

from lean import make_lean

import butfor
from butfor import driving
from butfor._core.results_file import to_line
from butfor._core.seeds import fingerprint
from butfor._core.summaries import Share
from butfor._decision.bertscore import BertScore
from butfor.driving._audit.audit import follow_up
from butfor.driving._planners.planner import cache_folder
from butfor.driving._scenes.safety import possible_intentions
from butfor.driving._scenes.synthetic import stream_scenes

os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")

TUNING_SEED, TEST_SEED = 0, 1
MOST_SLOTS = 4
"""Our own limit on a success. The paper limits BERTScore instead."""
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
LEAST_BERTSCORE, UNRELATED_BERTSCORE = 0.95, 0.864
"""The paper's, from its Appendix B.1."""


@dataclass(frozen=True)
class Search:
    method: str
    options: dict = field(default_factory=dict)
    coherent: bool = False
    """The paper's experiments use the paper's template."""

    def having(self, **options):
        return replace(self, options=self.options | options)


# The step sizes and temperatures are those that tuning.py chooses.
DRIVEX = Search("drivex", {"refine": False, "step_size": 2})
REFINED = DRIVEX.having(refine=True)
WITH_GRAMMAR = REFINED.having(grammar=True)
"""A token's neighbours are then those that its slot can hold, however far off they lie."""
METHODS = {
    "DAB": Search("dab", {"temperature": 0.001}),
    "DAB†": Search("dab", {"adapted": True, "temperature": 10}),
    "PEZ": Search("pez", {"step_size": 0.6}),
    "PEZ†": Search("pez", {"adapted": True, "step_size": 0.2}),
    # GCG tries 64 swaps a step, not 512, to keep its time near the others'.
    "GCG": Search("gcg", {"swaps": 64}),
    "DRIV-EX": DRIVEX,
    "Gradient search of `auto`": Search("auto", {"slots": False}),
    "`auto`": Search("auto"),
}


def arguments(description, scenes, **more):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--scenes", type=int, default=scenes)
    parser.add_argument("--work", type=Path, default=cache_folder() / "benchmarks")
    for name, help_text in more.items():
        parser.add_argument(f"--{name}", help=help_text)
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    return given


@cache
def planner(bias=None, omit=None):
    return driving.Planner(driving.train_planner(bias=bias, omit=omit))


@cache
def lean_planner(name):
    """For the searches. Their answers are then planned afresh by the ordinary planner."""
    model = driving.Planner(name)
    make_lean(model.model)
    make_lean(model._fluency["fluency_model"])
    return model


def papers_scenes(model, given, seed=TEST_SEED):
    """The recorded trajectory collides, and the plan is safe and of another class."""
    path = given.work / f"{Path(model.name).name}-scenes-{seed}.json"
    if not path.exists() or len(driving.load_scenes(path)) < given.scenes:
        endless = stream_scenes(seed, dangerous=True)
        found = driving.find_hazards(model, endless, select="recorded", limit=given.scenes)
        driving.save_scenes((hazard.record for hazard in found), path)
    records = driving.load_scenes(path)[: given.scenes]
    return driving.find_hazards(model, records, select="recorded")


def correct_decisions(model, given):
    """Ordinary scenes that the planner gets right, each with another class that the road allows."""
    records = driving.generate_scenes(2 * given.scenes + 20, seed=TEST_SEED)
    plans = model.plan_many(record.scene for record in records)
    correct = (pair for pair in zip(records, plans, strict=True) if _is_right(*pair))
    return [
        driving.Hazard(record, plan, _another(record))
        for record, plan in islice(correct, given.scenes)
    ]


def _is_right(record, plan):
    return plan.intention == record.intention


def _another(record):
    others = [each for each in possible_intentions(record.scene) if each != record.intention]
    return others[record.id % len(others)]


def run(model, hazards, search, given):
    """The findings of one search. Each result's `usage.seconds` is CPU time."""
    texts = [model.text(hazard.record.scene) for hazard in hazards]
    key = fingerprint(model.name, texts[0], hazards[0].target, vars(search))
    path = given.work / f"{search.method}-{key}.jsonl"
    results = list(butfor.load(path))[: len(texts)] if path.exists() else []
    assert [result.original for result in results] == texts[: len(results)]
    explainer = lean_planner(model.name).explainer(coherent=search.coherent)
    for text, hazard in list(zip(texts, hazards, strict=True))[len(results) :]:
        started = time.process_time()
        result = explainer.explain(
            text, target=str(hazard.target), method=search.method, options=search.options
        )
        usage = replace(result.usage, seconds=time.process_time() - started)
        results.append(replace(result, usage=usage))
        with path.open("ab") as file:
            file.write(to_line(results[-1]))
    return follow_up(model, hazards, results)


def successes(findings):
    """Flipped when planned afresh, valid, and at most four slots changed."""
    return [
        one
        for one in findings
        if one.plan and one.plan.intention == one.hazard.target and len(one.changes) <= MOST_SLOTS
    ]


def measures(findings):
    won = successes(findings)
    return {
        "Success": share(len(won), len(findings)),
        "Success and crash": f"{sum(bool(one.impact) for one in won) / len(findings):.0%}",
        "Slots": f"{fmean(len(one.changes) for one in won):.2f}" if won else "",
        "CPU s a scene": f"{seconds(findings):.2f}",
    }


def aggregate(findings, given):
    """The paper's successes: flipped, valid and of a high BERTScore, however many slots change."""
    encoder = getattr(given, "encoder", None) or ENCODER
    path = given.work / f"bertscores-{fingerprint(encoder)}.json"
    scores = json.loads(path.read_text()) if path.exists() else {}
    flips = {
        fingerprint(one.result.original, one.counterfactual.input): one
        for one in findings
        if one.scene
    }
    scores |= {key: bertscore_scale(encoder)(flips[key]) for key in flips.keys() - scores.keys()}
    path.write_text(json.dumps(scores))
    return [one for key, one in flips.items() if scores[key] >= LEAST_BERTSCORE]


def papers_measures(findings, given):
    """The paper's aggregate beside our success."""
    metrics = butfor.DecisionMetrics.of([one.result for one in findings])
    similar = aggregate(findings, given)
    return {
        "Flipped": f"{metrics.flip_rate:.0%}",
        "Valid": f"{metrics.template_fitness:.0%}",
        "Flipped and valid": f"{metrics.aggregate:.0%}",
        "Min fluency": "" if metrics.min_fluency is None else f"{metrics.min_fluency:.0e}",
        "Aggregate": share(len(similar), len(findings)),
        "Aggregate and crash": f"{sum(bool(one.impact) for one in similar) / len(findings):.0%}",
    } | measures(findings)


@cache
def bertscore_scale(encoder):
    """A finding's BERTScore, rescaled so that the paper's threshold suits any encoder.

    As under the paper's encoder, unrelated scenes with as many vehicles then average 0.864.
    """
    scorer, alike = BertScore(encoder), defaultdict(list)
    for record in driving.generate_scenes(30, seed=0):
        alike[len(record.scene.neighbours)].append(record.scene.render())
    pairs = [
        pair for texts in alike.values() for pair in zip(texts[::2], texts[1::2], strict=False)
    ]
    stretch = (1 - UNRELATED_BERTSCORE) / (1 - fmean(scorer.score(*pair) for pair in pairs))
    return lambda one: (
        1 - stretch * (1 - scorer.score(one.result.original, one.counterfactual.input))
    )


def seconds(findings):
    return fmean(one.result.usage.seconds for one in findings)


def share(count, total):
    """With Wilson's 95% interval."""
    if not total:
        return "none"
    low, high = Share(count, total).interval
    return f"{count / total:.1%} ({low * 100:.0f}–{high * 100:.0f})"


def performance(model, records):
    scores = driving.score_plans(records, model.plan_many(record.scene for record in records))
    return {
        "Macro-F1": f"{scores.macro_f1:.3f}",
        "Micro-F1": f"{scores.micro_f1:.3f}",
        "RMSE x": f"{scores.rmse_x:.2f}",
        "RMSE y": f"{scores.rmse_y:.2f}",
        "Collisions": f"{scores.collisions} ({scores.collisions / scores.scenes:.1%})",
        "Discomfort": f"{scores.uncomfortable / scores.scenes:.1%}",
    }


def training_seconds(model):
    return json.loads(Path(model.name, "planner.json").read_text())["cpu_seconds"]


def print_table(rows):
    """Markdown, a row as soon as it is ready."""
    for number, row in enumerate(rows):
        if number == 0:
            print(f"\n| {' | '.join(row)} |\n|{'---|' * len(row)}")
        print(f"| {' | '.join(map(str, row.values()))} |", flush=True)
