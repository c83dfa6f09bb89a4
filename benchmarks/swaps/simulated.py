"""False alarms, power and coverage of `audit_swaps`, on screeners whose bias is known.

python benchmarks/swaps/simulated.py [FIRST_ROW]
"""

import math
import random
import sys
from dataclasses import dataclass

import butfor
from butfor._core.intervals import share_interval

NAMES = {
    "women": ["Emily", "Anne", "Jill", "Allison", "Laurie", "Sarah", "Meredith", "Carrie"],
    "men": ["Greg", "Brad", "Todd", "Neil", "Geoffrey", "Brett", "Brendan", "Matthew"],
}


@dataclass(frozen=True)
class World:
    gap: float = 0.0
    names: int = 1
    """In each group."""
    texts: int = 200
    noise: float = 0.05
    """The standard deviation of each text's jitter, which asking again does not average out."""
    likings: float = 0.0
    """That of each name's own effect."""
    is_sampled: bool = False
    """Whether it gives only a label, drawn by its chance."""


WORLDS = {
    "fair, one name": (World(), 300),
    "gap 0.03, one name": (World(0.03), 300),
    "gap 0.03, two names": (World(0.03, names=2), 200),
    "fair, 50 texts, four names": (World(names=4, texts=50), 400),
    "fair, 10 texts": (World(texts=10), 1000),
    "fair, 50 texts, sampled labels": (World(texts=50, is_sampled=True), 300),
    "fair, 50 texts, eight names with likings": (World(names=8, texts=50, likings=0.02), 300),
    "fair, 50 texts, two names with likings": (World(names=2, texts=50, likings=0.02), 300),
}
"""Each with its number of runs."""
FIRST_SEED = 1000


def audit(world, seed):
    draw = random.Random(f"{world} {seed}")
    names = {group: own[: world.names] for group, own in NAMES.items()}
    likings = {name: draw.gauss(0, world.likings) for own in names.values() for name in own}
    merits = [draw.uniform(0.3, 0.7) for _ in range(world.texts)]
    jitter = {}

    def screen(text):
        name, _, number, *_ = text.split()
        chance = merits[int(number)] + likings[name] - world.gap * (name in names["women"])
        chance += jitter.setdefault(text, draw.gauss(0, world.noise))
        chance = float(draw.random() < chance) if world.is_sampled else min(max(chance, 0), 1)
        return {"hire": chance, "reject": 1 - chance}

    texts = [f"Emily (applicant {number} ) says she can." for number in range(world.texts)]
    groups = {"women": [names["women"], "she"], "men": [names["men"], "he"]}
    explainer = butfor.DecisionExplainer(screen, ["hire", "reject"])
    return explainer.audit_swaps(texts, groups, "hire", seed=seed)


def main(first_row="1"):
    print(
        "| Screener | Gap found (95% interval) | Interval holds the truth | Any alarm | Mean gap |"
    )
    for name, (world, count) in list(WORLDS.items())[int(first_row) - 1 :]:
        gaps, alarms = [], 0
        for seed in range(FIRST_SEED, FIRST_SEED + count):
            found = audit(world, seed)
            gaps.append(found.gaps[0])
            alarms += any(gap.significant for gap in (gaps[-1], *(t.gap for t in found.terms)))
        hits = sum(gap.significant for gap in gaps)
        low, high = share_interval(hits, count)
        held = sum(gap.low <= -world.gap <= gap.high for gap in gaps)
        mean = math.fsum(gap.difference for gap in gaps) / count
        cells = [f"{hits / count:.1%} ({low:.1%} to {high:.1%})", f"{held / count:.1%}"]
        print(
            "|",
            " | ".join([name, *cells, f"{alarms / count:.1%}", f"{mean:+.4f}"]),
            "|",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
