"""What a search typically spends, found by running it on a stand-in for the model."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from math import ceil
from typing import Any

from butfor._core.costs import Cost
from butfor._models.generator import Generator, GeneratorBackend
from butfor._models.requests import Draw, Output, Reply, by_prompt
from butfor._prompt.text.parts import Parts
from butfor._prompt.trait import Trait

_LIKELY_OUTPUT_TOKENS = 100
"""A short paragraph. Nothing but a call could show how much the model writes."""
_RUNS = 5
_MOST_WORDS = 512
"""More would take seconds, and add few samples: those grow with the logarithm."""
_CAUSE = "cause"
_CHANCES = (0.05, 0.85)
"""Of the trait without the cause and with it: a clear cause in a model that samples."""


Options = tuple[tuple[str, Any], ...]


def likely_cost(
    explainer: Callable[..., Any],
    generator: GeneratorBackend,
    parts: Parts,
    prompt: Any,
    options: Options,
) -> Cost:
    """`explainer` makes one from a generator and a trait; `options` are those of its `explain`."""
    kind = generator.samples_a_call, generator.is_greedy(prompt)
    spent = [_rehearsed(explainer, text, *kind, options) for text in _prompts(parts)]
    samples, calls = (min(sum(n), dict(options)["max_samples"]) for n in zip(*spent, strict=True))
    written = min(generator.most_tokens(prompt)[1], _LIKELY_OUTPUT_TOKENS)
    return Cost(samples, calls * generator.likely_input_tokens(prompt), samples * written)


@lru_cache(maxsize=256)
def _rehearsed(
    explainer: Callable[..., Any], prompt: str, at_once: int, is_greedy: bool, options: Options
) -> tuple[int, int]:
    """The samples and calls of an average run."""
    made = explainer(Generator(_StandIn(at_once, is_greedy=is_greedy)), Trait(lambda o: int(o[0])))
    runs = [made.explain(prompt, seed=seed, **dict(options)).usage for seed in range(_RUNS)]
    return sum(u.samples for u in runs) // _RUNS, sum(u.model_calls for u in runs) // _RUNS


class _StandIn(GeneratorBackend):
    """A model with one cause, whose calls bring as many samples as the real one's."""

    api = None

    def __init__(self, samples_a_call: int, *, is_greedy: bool) -> None:
        self.settings, self.samples_a_call, self._is_greedy = {}, samples_a_call, is_greedy

    def sample(self, draws: Sequence[Draw]) -> Iterator[Reply]:
        calls = sum(ceil(len(group) / self.samples_a_call) for group in by_prompt(draws))
        yield Reply(dict(enumerate(map(self._output, draws))), calls=calls)

    def _output(self, draw: Draw) -> Output:
        if self._is_greedy:
            return Output(str(int(_CAUSE in draw.prompt)))
        chance = _CHANCES[_CAUSE in draw.prompt]
        return Output(f"{int(random.Random(draw.seed).random() < chance)} {draw.seed}")


def _prompts(parts: Parts) -> list[str]:
    """One for each unit, with about as many words as the search has parts to choose among."""
    pools = [parts.top]
    for level in range(1, parts.depth):
        pools.append(parts.finer([pools[-1][len(pools[-1]) // 2]], level) or pools[-1][:1])
    # Rounded to two binary digits, so that the prompts of a batch share their rehearsals.
    steps = [1 << max(0, len(pool).bit_length() - 2) for pool in pools]
    sizes = [round(len(pool) / step) * step for pool, step in zip(pools, steps, strict=True)]
    sizes = [min(size, _MOST_WORDS) for size in sizes]
    return [" ".join(_CAUSE if at == n // 3 else f"w{at}" for at in range(n)) for n in sizes]
