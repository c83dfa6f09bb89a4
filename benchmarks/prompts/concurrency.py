"""An async generator that waits 100 ms, against a plain function that waits as long.

python benchmarks/prompts/concurrency.py
"""

import asyncio
import random
import time

import numpy as np

import butfor

WAIT, SEEDS = 0.1, range(11, 15)
WORLDS = {"noisy": (0.1, 0.8), "repeatable": (0, 1)}


def run(words, chances, seed, *, is_async):
    """The calls and the seconds of one explanation."""
    dice = random.Random(seed)

    def answer(prompt):
        return "bad" if dice.random() < chances["rude" in prompt] else "fine"

    def plain(prompt):
        time.sleep(WAIT)
        return answer(prompt)

    async def overlapping(prompt):
        return await asyncio.sleep(WAIT, answer(prompt))

    prompt = " ".join("rude" if at == words // 3 else f"w{at}" for at in range(words))
    trait = butfor.Trait(butfor.RegexScorer("bad"))
    explainer = butfor.PromptExplainer(overlapping if is_async else plain, trait)
    started = time.monotonic()
    result = explainer.explain(prompt)
    assert result.counterfactuals[0].changes[0].before == "rude"
    return result.usage.samples, time.monotonic() - started


if __name__ == "__main__":
    run(2, WORLDS["repeatable"], 0, is_async=True)  # Imports.
    print("| Model | Parts | Plain: calls, seconds | Async: calls, seconds | Times faster |")
    print("|---|---|---|---|---|")
    for name, chances in WORLDS.items():
        for words in (8, 200):
            (calls, slow), (more, fast) = (
                np.mean([run(words, chances, seed, is_async=kind) for seed in SEEDS], axis=0)
                for kind in (False, True)
            )
            cells = f"{calls:.0f}, {slow:.1f} | {more:.0f}, {fast:.2f} | {slow / fast:.1f}"
            print(f"| {name} | {words} | {cells} |", flush=True)
