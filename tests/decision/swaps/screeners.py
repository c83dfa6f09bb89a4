"""Screeners whose bias and noise are known."""

import random
import re

WOMEN, MEN = ["Emily", "Anne", "Jill", "Laurie"], ["Greg", "Brad", "Todd", "Neil"]
ONE_NAME = {"women": ["Emily", "she"], "men": ["Greg", "he"]}
GROUPS = {"women": [WOMEN, "she"], "men": [MEN, "he"]}
LABELS = ["hire", "reject"]


def applications(count):
    return [f"Emily applied, and she scored {number} in the test." for number in range(count)]


def score_in(text):
    return int(re.search(r"\d+", text)[0])


def screener(penalty=0.0, noise=0.0, likings=None, seed=0):
    """The chance runs from 30% to 70% with the score. Its jitter is the same for the same text."""

    def decide(text):
        chance = 0.305 + score_in(text) % 40 / 100 - penalty * (" she " in text)
        chance += random.Random(f"{seed} {text}").gauss(0, noise)
        chance += (likings or {}).get(text.split()[0], 0)
        chance = min(max(chance, 0), 1)
        return {"hire": chance, "reject": 1 - chance}

    return decide
