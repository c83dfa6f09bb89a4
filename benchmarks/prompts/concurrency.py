"""An async generator that waits 100 ms, against the same with one call at a time.

python benchmarks/prompts/concurrency.py
"""

import asyncio
import random
import time

import butfor

WORLDS = {"noisy": (0.1, 0.8), "repeatable": (0, 1)}


def run(words, chances, **options):
    dice = random.Random(0)

    async def model(prompt):
        is_bad = dice.random() < chances["rude" in prompt]
        await asyncio.sleep(0.1)
        return "bad" if is_bad else "fine"

    prompt = " ".join("rude" if at == words // 3 else f"w{at}" for at in range(words))
    explainer = butfor.PromptExplainer(model, butfor.Trait(butfor.RegexScorer("bad")), **options)
    started = time.monotonic()
    result = explainer.explain(prompt)
    assert result.counterfactuals[0].changes[0].before == "rude"
    return result.usage.samples, time.monotonic() - started


if __name__ == "__main__":
    print("| Model | Parts | Calls | One at a time | Default | Ratio |\n|---|---|---|---|---|---|")
    for name, chances in WORLDS.items():
        for words in (8, 200):
            (calls, slow), (_, fast) = run(words, chances, concurrency=1), run(words, chances)
            print(
                f"| {name} | {words} | {calls} | {slow:.1f} s | {fast:.1f} s | {slow / fast:.1f} |"
            )
