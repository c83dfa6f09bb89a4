"""Every change to a row, tried on the model itself. It shares no code with the search."""

import re
import warnings
from collections import Counter

import numpy as np
import pandas as pd

import butfor
from tests.tabular.search.exact import random_cases
from tests.tabular.search.exact.random_cases import CODE, MODELS, ROWS, UNREADABLE

NOISE, ROUNDING = 1e-5, 1e-4
"""A column in single precision has its range measured so. An answer rounds a continuous number."""


def is_blank(value):
    return pd.isna(value) or value == CODE


def allowed_values(column, own, rules):
    """The values that a column may change to."""
    name, values = column.name, list(column.grid)
    if name in rules["fixed"]:
        return []
    if name in rules["allowed"]:
        values = rules["allowed"][name]
    elif column.is_number:
        low, high = rules["ranges"].get(name, (column.known.min(), column.known.max()))
        values = [value for value in values if low <= value <= high]
    if name in rules["only_increase"]:
        values = [value for value in values if not is_blank(own) and value > own]
    if name in rules["only_decrease"]:
        values = [value for value in values if not is_blank(own) and value < own]
    if step := rules["steps"].get(name):
        start = 0 if is_blank(own) else own
        values = [value for value in values if round((value - start) / step, 6) % 1 == 0]
    return [value for value in values if value != own]


def effort(world, column, own, value, rules, kind):
    cost, columns = rules["costs"].get(column.name, 1), len(world.columns) + world.has_sum
    if isinstance(cost, dict) and column.is_number:
        cost = cost["decrease" if value < own else "increase"]
    elif isinstance(cost, dict):
        cost = cost.get(own, {}).get(value, 1)
    if not column.is_number or is_blank(own):
        return cost * (1 / columns if kind == "range" else 0.5)
    known = column.known
    moved = abs(value - own) / (known.max() - known.min())
    if kind == "range":
        return cost * moved / columns
    ranks = [((known < each).mean() + (known <= each).mean()) / 2 for each in (own, value)]
    return cost * max(moved, abs(ranks[0] - ranks[1]))


def combinations(options):
    """For each column, its value in every combination, and that value's place among its options."""
    places = [each.ravel() for each in np.indices([len(values) for values in options])]
    kinds = [object if any(isinstance(v, str) for v in each) else float for each in options]
    return [np.array(*each)[at] for *each, at in zip(options, kinds, places, strict=True)], places


def are_answers(world, own, values, rules, options):
    table = world.table(values)
    passed = world.accepts(table)
    if options.get("also"):
        passed &= world.accepts(table, world.other)
    row = world.table([np.array([value]) for value in own]).select_dtypes("number")
    now = {name: table[name].to_numpy(float) for name in row}
    now |= {f"old_{name}": row[name].to_numpy(float) for name in row}
    for check in rules["checks"]:
        with np.errstate(all="ignore"):
            passed &= eval(re.sub(r"old\((\w+)\)", r"old_\1", check), now)
    if world.has_sum:
        now, before = now["sum"], now["old_sum"][0]
        low, high = rules["ranges"].get("sum", (-np.inf, np.inf))
        low = np.maximum(low, before) if "sum" in rules["only_increase"] else low
        high = np.minimum(high, before) if "sum" in rules["only_decrease"] else high
        stays = (now == before) | (np.isnan(now) & np.isnan(before))
        passed &= stays | ((now >= low) & (now <= high))
    return passed


def best_answer(world, own, rules, options):
    """The changes and the effort of the best answer; None where there is none."""
    pairs = list(zip(world.columns, own, strict=True))
    choices = [[value, *allowed_values(column, value, rules)] for column, value in pairs]
    values, places = combinations(choices)
    changes, efforts = sum(place > 0 for place in places), 0
    for (column, value), each, place in zip(pairs, choices, places, strict=True):
        prices = [effort(world, column, value, new, rules, options["effort"]) for new in each[1:]]
        efforts = efforts + np.array([0, *prices])[place]
    passed = are_answers(world, own, values, rules, options)
    passed &= (changes > 0) & (changes <= rules.get("max_changes", 99))
    if not passed.any():
        return None
    changes, efforts = changes[passed], efforts[passed]
    best = np.lexsort((efforts, changes * (options["prefer"] == "few_changes")))[0]
    return changes[best], efforts[best]


def dearest(rules):
    """The greatest cost that is not by direction or transition, which may be meant to forbid."""
    return max([1, *(cost for cost in rules["costs"].values() if not isinstance(cost, dict))])


def keeps_margin(options):
    return options["prefer"] == "balanced" or "survival" in options


def region_faults(world, own, rules, options, answer):
    moved = {change.feature: change.after for change in answer.changes if not change.derived}
    if answer.region is None or answer.region.keys() != moved.keys():
        yield f"the region {answer.region} is not of the changes {moved}"
        return
    choices = []
    for column, value in zip(world.columns, own, strict=True):
        given = answer.region.get(column.name)
        if isinstance(given, tuple):
            given = [*given, *(each for each in column.grid if given[0] <= each <= given[1])]
            if column.kind == "free":
                given += list(np.linspace(given[0], given[1], 30))
            if not given[0] <= moved[column.name] <= given[1]:
                yield f"the region of {column.name} leaves out its answer"
        if given is not None and column.kind != "free":
            usable = allowed_values(column, value, rules)
            if column.kind == "single":
                given, usable = ([round(each, 6) for each in them] for them in (given, usable))
            if not set(given) <= set(usable):
                yield f"the region of {column.name} breaks a rule"
        if given is not None and keeps_margin(options) and column.is_number and not is_blank(value):
            least = min(abs(each - value) for each in given)
            if least < abs(moved[column.name] - value) - NOISE:
                yield f"the region of {column.name} asks less than its answer"
        choices.append([value] if given is None else given)
    if not are_answers(world, own, combinations(choices)[0], rules, options).all():
        yield f"the region {answer.region} holds a point that is no answer"


def proof_faults(world, rules, options, proof, answers, best):
    is_sample = any(column.kind == "free" for column in world.columns)
    is_relaxed = (
        rules["checks"] or world.has_sum or options.get("also") or world.family in UNREADABLE
    )
    is_owed = not is_relaxed or (options["method"] == "exact" and not is_sample)
    is_asked = not keeps_margin(options) or not answers
    if is_owed and is_asked and (proof is None or proof.kind == "bound"):
        yield f"no full proof: {proof}"
    if proof is None:
        return
    if proof.kind == "impossible":
        if best or answers:
            yield f"said impossible, but the best is {best}"
        return
    if best is not None:
        if (proof.fewest_changes or 0) > best[0]:
            yield f"said {proof.fewest_changes} changes, but the best is {best}"
        if proof.fewest_changes in (None, best[0]) and proof.lower_bound > best[1] * (1 + NOISE):
            yield f"the bound {proof.lower_bound} is above the best, {best}"
    if proof.kind == "optimal":
        first = answers[0]
        changes = sum(not change.derived for change in first.changes)
        if proof.fewest_changes not in (None, changes) or first.effort > proof.lower_bound * (
            1 + NOISE
        ) + is_sample * ROUNDING * dearest(rules):
            yield f"said optimal of {first}, against {proof}"
        if not is_sample and (best is None or abs(first.effort - best[1]) > NOISE * best[1]):
            yield f"said {first.effort} is optimal, but the best is {best}"


def menu_faults(world, own, rules, options, menu):
    options = options | {"prefer": "easiest", "method": "exact"}
    options.pop("survival", None)
    for item in menu:
        only = rules | {"fixed": [c.name for c in world.columns if c.name not in item.features]}
        answers, best = (
            [*filter(None, [item.counterfactual])],
            best_answer(world, own, only, options),
        )
        for fault in proof_faults(world, only, options, item.proof, answers, best):
            yield f"in the menu, for {item.features}: {fault}"


def recheck_faults(world, options, result):
    also = options.get("also", ())
    checked = butfor.recheck(result, world.model, data=world.data, proofs=True, also=also)
    if not checked[["holds", "same_model", "same_rules", "same_data"]].fillna(False).all(axis=None):
        yield f"{result.proof} was not established again: {checked.to_dict('records')}"


def disagreements(seed, rows, tally=None):
    """What brute force finds wrong in the results for some rows of one random world."""
    random, tally = np.random.default_rng(seed), Counter() if tally is None else tally
    world = random_cases.world(random, list(MODELS)[seed % len(MODELS)])
    data, faults = world.data, []
    explainer = butfor.TabularExplainer(
        world.model,
        data,
        world.target,
        threshold=world.threshold,
        constraints=butfor.Constraints(**world.declared),
    )
    rejected = np.flatnonzero(~world.accepts(data))
    for row in random.choice(rejected if len(rejected) else ROWS, rows):
        rules, own = random_cases.rules(random, world), [c.data[row] for c in world.columns]
        prefer = str(random.choice(["easiest", "few_changes", "balanced"], p=[0.55, 0.35, 0.1]))
        options = {
            "prefer": prefer,
            "method": "auto" if prefer == "balanced" or random.random() < 0.15 else "exact",
            "effort": str(random.choice(["range", "percentile"], p=[0.7, 0.3])),
            "regions": bool(random.random() < 0.4),
        }
        if random.random() < 0.1:
            options["also"] = [world.other]
        if options["method"] == "auto" and random.random() < 0.15:
            options["survival"] = 0.9
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            result = explainer.explain(
                data.iloc[[row]],
                constraints=butfor.Constraints(**rules),
                count=2,
                reasons=0,
                **options,
            )
            if result.status == "nothing_to_explain":
                found = ["said the row is accepted"] if len(rejected) else []
            else:
                best = best_answer(world, own, rules, options)
                found = list(
                    proof_faults(world, rules, options, result.proof, result.counterfactuals, best)
                )
                for answer in result.counterfactuals if options["regions"] else ():
                    found += region_faults(world, own, rules, options, answer)
                    tally["regions"] += 1
                if random.random() < 0.05:
                    shared = {name: options[name] for name in ("effort", "also") if name in options}
                    constraints = butfor.Constraints(**rules)
                    menu = explainer.menu(data.iloc[[row]], constraints=constraints, **shared)
                    found += menu_faults(world, own, rules, options, menu)
                    tally["menus"] += 1
                if result.proof and random.random() < 0.05:
                    found += recheck_faults(world, options, result)
                    tally["rechecks"] += 1
        tally[result.proof.kind if result.proof else "no proof"] += 1
        kinds = [column.kind for column in world.columns]
        case = f"{seed=} {world.family} {kinds} {world.target} {world.threshold} {own} {options}"
        faults += [
            f"{fault}\n  {case}\n  { {k: v for k, v in rules.items() if v} }" for fault in found
        ]
    return faults
