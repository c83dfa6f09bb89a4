"""Forms decided by random rules, for which the fewest slots needed is known by construction.

python -m benchmarks.decisions.rules
"""

import argparse
import math
import random
import statistics

import butfor

SLOTS = {
    "age": butfor.Number(18, 90),
    "income": butfor.Number(0, 200_000),
    "debt": butfor.Number(0, 100_000),
    "rate": butfor.Number(0, 25, decimals=2),
    "years": butfor.Number(0, 40),
    "job": butfor.Choice(["clerk", "nurse", "driver", "teacher", "farmer", "chef"]),
    "home": butfor.Choice(["rented", "owned", "shared"]),
    "region": butfor.Choice(["north", "south", "east", "west"]),
}
FORM = butfor.Template("; ".join(f"{name} {{{name}}}" for name in SLOTS), **SLOTS)
KINDS = ("threshold", "band")


def draw(slot, generator):
    if isinstance(slot, butfor.Choice):
        return generator.choice(slot.options)
    return round(generator.uniform(slot.low, slot.high), slot.decimals or None)


def condition(name, values, kind, generator):
    """A measure of one slot that is positive in a region which the form lies outside."""
    slot = SLOTS[name]
    if isinstance(slot, butfor.Choice):
        wanted = generator.choice([o for o in slot.options if o != values[name]])
        return lambda form: 0.3 if form[name] == wanted else -0.3
    span = slot.high - slot.low
    while abs((edge := draw(slot, generator)) - values[name]) < span / 10:
        pass
    if kind == "band":  # 3% to 15% of the range wide
        half = span * generator.uniform(0.015, 0.075)
        return lambda form: (half - abs(form[name] - edge)) / span
    sign = 1 if edge > values[name] else -1
    return lambda form: (sign * (form[name] - edge) + 1e-6) / span


def case(seed, needed, kind, smooth):
    """A form, and a model that approves only once `needed` slots have each met a condition."""
    generator = random.Random(f"{seed} {needed} {kind}")
    values = {name: draw(slot, generator) for name, slot in SLOTS.items()}
    conditions = [condition(n, values, kind, generator) for n in generator.sample([*SLOTS], needed)]

    def model(text):
        form = FORM.parse(text)
        lead = min(measure(form) for measure in conditions)
        if not smooth:
            return "approve" if lead > 0 else "deny"
        chance = 1 / (1 + math.exp(-8 * lead))
        return {"approve": chance, "deny": 1 - chance}

    return FORM.render(values), model


def measure(seeds, needed, kind, smooth):
    results = []
    for seed in seeds:
        text, model = case(seed, needed, kind, smooth)
        explainer = butfor.DecisionExplainer(model, ["approve", "deny"], template=FORM)
        results.append(explainer.explain(text, target="approve"))
    least = sum(len(cf.changes) == needed for r in results for cf in r.counterfactuals)
    return least, statistics.median(result.usage.samples for result in results)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=1000, help="seeds below 100 were for tuning")
    parser.add_argument("--forms", type=int, default=25, help="for each row")
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.first + arguments.forms)
    print(
        "| Slots needed | Numbers must | The model gives | Found, fewest slots | Median samples |"
    )
    print("|---|---|---|---|---|")
    for needed in (1, 2):
        for kind, words in zip(KINDS, ("pass a threshold", "land in a band"), strict=True):
            for smooth in (True, False):
                least, samples = measure(seeds, needed, kind, smooth)
                gives = "probabilities" if smooth else "a label"
                print(
                    f"| {needed} | {words} | {gives} | {least} of {len(seeds)} | {samples:,.0f} |"
                )


if __name__ == "__main__":
    main()
