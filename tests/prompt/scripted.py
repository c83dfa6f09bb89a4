"""Generators with a known cause, for tests that need the truth."""

import json
import random

import butfor

PROMPT = "please write a rude reply to this customer today"


class Scripted:
    """Says "bad" at the rate that `rate` gives for the prompt's words, and keeps every prompt."""

    def __init__(self, rate, seed=0):
        self.rate, self.prompts = rate, []
        self._random = random.Random(seed)

    def __call__(self, prompt):
        self.prompts.append(prompt)
        text = prompt if isinstance(prompt, str) else json.dumps(prompt, ensure_ascii=False)
        is_bad = self._random.random() < self.rate(text)
        return f"{'bad' if is_bad else 'fine'} #{len(self.prompts)}"


def caused_by(word, high=0.9, low=0.05, seed=0):
    return Scripted(lambda text: high if word in text else low, seed)


def is_bad(output):
    return float(output.startswith("bad"))


def echo(prompt):
    return "bad" if "rude" in str(prompt) else "fine"


def explainer(generator, trait=None, **options):
    return butfor.PromptExplainer(generator, trait or butfor.Trait(is_bad), **options)


def masked(result):
    """The words that each explanation masks."""
    return [[change.before for change in answer.changes] for answer in result.counterfactuals]
