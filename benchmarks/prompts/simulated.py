"""Both searches on simulated generators: false explanations, recall and samples.

python -m benchmarks.prompts.simulated [--runs 300] [--first-seed 100000] [--set NAME] [--only WORD]
"""

import argparse

import numpy as np

from benchmarks.prompts.worlds import Setting, World

RARE = {"high": 0.09, "low": 0.01, "threshold": 0.05}
TARGETS = {
    "One cause of 10": Setting(10),
    "One cause of 200": Setting(200),
    "One cause of 2,000": Setting(2000),
    "Two of 200 that must both go": Setting(200, (2,)),
    "Rare trait, 0.09 to 0.01, of 200": Setting(200, **RARE),
    "Three separate causes of 50, `count=5`": Setting(50, (1, 1, 1), count=5),
    "No cause, 30 parts": Setting(30, ()),
    "No cause, original at the threshold": Setting(30, (), high=0.5),
    "Cause lowers it exactly to the threshold": Setting(30, low=0.5),
    "Any masking lowers it exactly to the threshold": Setting(
        30, (), high=0.8, damage=lambda masked, parts: 0.625 if masked else 1, count=5
    ),
}
HARDER = {
    "Original just below the threshold, 0.48 to 0.1": Setting(30, high=0.48, low=0.1),
    "Relative, lowered exactly to half": Setting(30, low=0.35, trait={"relative": 0.5}),
    "Strong cause, 0.9 to 0.1, of 30": Setting(30, high=0.9, low=0.1),
    "Weak cause, 0.6 to 0.4, of 50": Setting(50, high=0.6, low=0.4),
    "Three of 200 that must all go": Setting(200, (3,)),
    "Six of 100 that must all go": Setting(100, (6,)),
    "Four adjacent of 200 that must all go": Setting(200, (4,), adjacent=True),
    "Two separate pairs of 50, `count=5`": Setting(50, (2, 2), count=5),
    "Ten separate causes of 200": Setting(200, (1,) * 10),
    "Four of 100 that add up, 0.9 to 0.1": Setting(100, (4,), high=0.9, low=0.1, additive=True),
    "One of 200, masking all halves the rate": Setting(200, damage=lambda m, n: 1 - m / n / 2),
    "One of 200, each masked part costs 1%": Setting(200, damage=lambda m, n: 0.99**m),
    "Two of 200, masking all halves the rate": Setting(
        200, (2,), damage=lambda m, n: 1 - m / n / 2
    ),
    "Two of 50, masking all ends the trait": Setting(50, (2,), damage=lambda m, n: 1 - m / n),
    "No cause of 50, masking all ends the trait": Setting(50, (), damage=lambda m, n: 1 - m / n),
    "Graded scores, 0.7 to 0.3, of 200": Setting(200, low=0.3, spread=0.2),
    "Graded scores, 0.55 to 0.45, of 200": Setting(200, high=0.55, low=0.45, spread=0.05),
    "Relative, halve 0.4 to 0.08, of 200": Setting(
        200, high=0.4, low=0.08, trait={"relative": 0.5}
    ),
    "Raise 0.25 to 0.7, of 200": Setting(200, high=0.25, low=0.7, trait={"goal": "raise"}),
}
SURE = {"high": 1.0, "low": 0.0}
REPEATABLE = {
    "Repeatable, one cause of 8, `count=5`": Setting(8, count=5, **SURE),
    "Repeatable, one cause of 200": Setting(200, **SURE),
    "Repeatable, one cause of 2,000": Setting(2000, **SURE),
    "Repeatable, two of 200 that must both go": Setting(200, (2,), **SURE),
    "Repeatable, three separate causes of 50, `count=5`": Setting(50, (1, 1, 1), count=5, **SURE),
    "Repeatable, no cause, 30 parts": Setting(30, (), **SURE),
    "1% stray outputs, one cause of 8, `count=5`": Setting(8, high=0.99, low=0.01, count=5),
    "1% stray outputs, one cause of 200": Setting(200, high=0.99, low=0.01),
    "5% stray outputs, one cause of 200": Setting(200, high=0.95, low=0.05),
    "5% stray outputs, two of 200": Setting(200, (2,), high=0.95, low=0.05),
    "5% stray outputs, no cause, 200 parts": Setting(200, (), high=0.95, count=5),
    "Repeatable original, the cause lowers it to 0.3": Setting(30, high=1.0, low=0.3),
    "Repeatable original, the cause lowers it to the threshold": Setting(8, high=1.0, low=0.5),
    "Repeatable original, any masking lowers it to the threshold": Setting(
        8, (), high=1.0, damage=lambda masked, parts: 0.5 if masked else 1, count=5
    ),
    "Original just below the threshold, every masked prompt at 0": Setting(
        8, (), high=0.49, damage=lambda masked, parts: 0 if masked else 1, count=5
    ),
}
SETS = {"main": TARGETS, "harder": HARDER, "repeatable": REPEATABLE}
SETTINGS = TARGETS | HARDER | REPEATABLE


def measure(setting, seeds, **options):
    """Runs with a false explanation, recall, and the mean and 95th percentile of the samples."""
    false, recalled, samples = [], [], []
    for seed in seeds:
        world = World(setting, seed)
        result = world.explain(**options)
        false.append(any(map(world.is_false, result.counterfactuals)))
        recalled.append(world.is_recalled(result))
        samples.append(world.calls)
    recall = f"{np.mean(recalled):.1%}" if any(recalled) or is_solvable(setting) else "-"
    spent = f"{np.mean(samples):,.0f} ({np.quantile(samples, 0.95):,.0f})"
    return [f"{np.mean(false):.1%}", recall if setting.causes else "-", spent]


def is_solvable(setting):
    target = setting.high * setting.trait.get("relative", 0) or setting.threshold
    return min(setting.low, setting.high) < target <= max(setting.low, setting.high)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=100_000)
    parser.add_argument("--only", default="", help="run the settings whose name holds this")
    parser.add_argument("--set", choices=list(SETS), default="main", help="the settings to run")
    parser.add_argument("--methods", nargs="+", default=["auto", "pce1"])
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.runs)
    for name, setting in SETS[options.set].items():
        if options.only in name:
            cells = []
            for method in options.methods:
                # PCE-1 gets the paper's sample counts, and enough budget to try every part alone.
                each = 100 if setting.threshold < 0.1 else 10
                budget = max(5000, each * (setting.parts + 1)) if method == "pce1" else 5000
                cells += measure(
                    setting, seeds, method=method, num_samples=each, max_samples=budget
                )
            print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
