"""What a search typically spends, found by running it on a stand-in for the model."""

import random
from collections.abc import Iterator, Sequence
from math import ceil

from butfor._models.generator import GeneratorBackend
from butfor._models.requests import Draw, Output, Reply, by_prompt
from butfor._prompt.text.parts import Parts

LIKELY_OUTPUT_TOKENS = 100
"""A short paragraph. Nothing but a call could show how much the model writes."""
_CAUSE = "cause"
_CHANCES = (0.1, 0.8)
"""Of the trait without the cause and with it: a clear cause in a model that samples."""


class StandIn(GeneratorBackend):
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


def stand_in_score(output: str) -> float:
    return float(output[0])


def stand_in_prompts(parts: Parts) -> list[str]:
    """One for each unit, with about as many words as the search has parts to choose among."""
    pools = [parts.top]
    for level in range(1, parts.depth):
        pools.append(parts.finer([pools[-1][len(pools[-1]) // 2]], level) or pools[-1][:1])
    # Rounded to two binary digits, so that the prompts of a batch share their rehearsals.
    steps = [1 << max(0, len(pool).bit_length() - 2) for pool in pools]
    sizes = [round(len(pool) / step) * step for pool, step in zip(pools, steps, strict=True)]
    return [" ".join(_CAUSE if at == n // 3 else f"w{at}" for at in range(n)) for n in sizes]
