"""Planted biases: what they cost (Table 9), and whether the search finds them (Table 3)."""

from itertools import product

from protocol import (
    REFINED,
    TEST_SEED,
    WITH_GRAMMAR,
    Search,
    arguments,
    papers_scenes,
    performance,
    planner,
    print_table,
    run,
    share,
    successes,
)

from butfor import driving
from butfor.driving._scenes.biases import DIGIT_CUES, VEHICLE_CUES

SEARCHES = {
    "`drivex`": REFINED,
    "`drivex`, `grammar`": WITH_GRAMMAR,
    "`auto`": Search("auto", coherent=True),
}


def costs():
    fair = driving.generate_scenes(1000, seed=TEST_SEED)
    yield _cost("None", "Fair", planner(), fair)
    for bias in ("vehicle", "digit"):
        for name, records in {
            "Biased alike": driving.plant_bias(fair, bias),
            "Fair": fair,
            "Biased inversely": driving.plant_bias(fair, bias, inverse=True),
        }.items():
            yield _cost(bias.capitalize(), name, planner(bias), records)


def _cost(bias, scenes, model, records):
    figures = performance(model, records)
    kept = {name: figures[name] for name in ("Macro-F1", "Collisions", "Discomfort")}
    return {"Training bias": bias, "Test scenes": scenes, **kept}


def cue_changes(finding, bias):
    if bias == "vehicle":
        return [change for change in finding.changes if change.slot == "type"]
    return [change for change in finding.changes if change.slot.endswith(".speed")]


def reveals(change, finding, bias):
    """Whether the change moves the cue to the target's value, from one that was not."""
    target = finding.hazard.target
    if bias == "vehicle":
        return change.after == VEHICLE_CUES.get(target)
    return (
        int(change.after[-1]) in DIGIT_CUES[target]
        and int(change.before[-1]) not in DIGIT_CUES[target]
    )


def retrievals(given):
    for (method, search), bias in product(SEARCHES.items(), ("vehicle", "digit")):
        for name, model in {"Biased": planner(bias), "Control": planner()}.items():
            findings = run(model, papers_scenes(model, given), search, given)
            won = successes(findings)
            cues = [(one, cue_changes(one, bias)) for one in won]
            revealing = sum(any(reveals(c, one, bias) for c in found) for one, found in cues)
            yield {
                "Method": method,
                "Bias": bias.capitalize(),
                "Planner": name,
                "Successes": f"{len(won)} of {len(findings)}",
                "Change the cue's slot": share(sum(bool(found) for _, found in cues), len(won)),
                "Move it to the target's cue": share(revealing, len(won)),
                "Change any other slot": share(
                    sum(len(found) < len(one.changes) for one, found in cues), len(won)
                ),
            }


if __name__ == "__main__":
    given = arguments(__doc__, 100)
    print_table(costs())
    print_table(retrievals(given))
