"""Scored samples of masked prompts, within a budget. No sample is ever handed out twice."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from hashlib import blake2b
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from butfor._batch import object_fingerprint
from butfor._core.errors import InputError
from butfor._core.progress import task
from butfor._core.results import Usage
from butfor._core.seeds import fingerprint
from butfor._models.cache import SampleCache
from butfor._models.generator import GeneratorBackend
from butfor._models.requests import Draw, Output
from butfor._models.scorers.base import ScorerBackend
from butfor._prompt.trait import Criterion

_PAID_SCORES_AT_ONCE = 8
"""As many as a hosted judge rates at once by default, and few enough that an error loses little."""


class BudgetSpentError(Exception):
    """The search asked for more samples than are left."""


class Sample(NamedTuple):
    output: Output
    score: float | None
    """None where the model gave nothing to score."""


def scores_of(samples: Sequence[Sample]) -> list[float]:
    return [sample.score for sample in samples if sample.score is not None]


class _CacheSection(NamedTuple):
    """The values of one model, or of one model and scorer. Without a cache it keeps nothing."""

    cache: SampleCache | None = None
    owner: str = ""

    def read(self, keys: list[str]) -> dict[int, Any]:
        """The values found, by the position of their key."""
        return self.cache.read([f"{self.owner}:{key}" for key in keys]) if self.cache else {}

    def write(self, keys: list[str], values: Mapping[int, Any]) -> None:
        if self.cache and values:
            self.cache.write({f"{self.owner}:{keys[at]}": value for at, value in values.items()})


class Sampler:
    """The n-th sample of a prompt has a seed and a cache key of its own, and n only ever rises.

    So a rerun meets the same samples in the same order, and within a run each one is fresh.
    """

    def __init__(
        self,
        generator: GeneratorBackend,
        criterion: Criterion,
        seed: int,
        budget: int,
        cache: SampleCache | None,
        advance: Callable[[int], None],
    ) -> None:
        self._generator, self._criterion = generator, criterion
        self._seed, self._advance = seed, advance
        model, scorer = hashes(generator, criterion.scorer).values() if cache else ("", "")
        self._kept_outputs = _CacheSection(cache, model)
        score_cache = cache if criterion.scorer.is_paid else None
        self._kept_scores = _CacheSection(score_cache, model + scorer)
        self.budget = self.left = budget
        self._seeds: dict[str, set[int]] = defaultdict(set)
        self._calls = self._tokens = self._cached = 0
        self._started = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def usage(self) -> Usage:
        samples = self.budget - self.left
        return Usage(self._calls, samples, self._cached, self._tokens, self.seconds)

    def draw(self, orders: Sequence[tuple[Any, int]]) -> list[list[Sample]]:
        """So many new samples of each prompt, all in one go so that the generator can batch."""
        total = sum(count for _, count in orders)
        if total > self.left:
            raise BudgetSpentError
        self.left -= total
        draws, keys = [], []
        for prompt, count in orders:
            name = fingerprint(prompt)
            for _ in range(count):
                keys.append(f"{name}:{self._seed}:{len(self._seeds[name])}")
                draws.append(Draw(prompt, self._next_seed(name, keys[-1])))
        outputs = self._outputs(draws, keys)
        samples = map(Sample, outputs, self._scores(outputs, keys))
        return [[next(samples) for _ in range(count)] for _, count in orders]

    def _next_seed(self, name: str, key: str) -> int:
        used = self._seeds[name]
        while (seed := int.from_bytes(blake2b(key.encode(), digest_size=4).digest()) >> 1) in used:
            key += "+"  # 31 bits do collide now and then, which would repeat a sample.
        used.add(seed)
        return seed

    def _outputs(self, draws: list[Draw], keys: list[str]) -> list[Output]:
        outputs = {at: Output(*pair) for at, pair in self._kept_outputs.read(keys).items()}
        self._cached += len(outputs)
        self._advance(len(outputs))
        wanted = [at for at in range(len(draws)) if at not in outputs]
        for reply in self._generator.sample([draws[at] for at in wanted]) if wanted else ():
            arrived = {wanted[position]: output for position, output in reply.outputs.items()}
            self._kept_outputs.write(keys, arrived)
            outputs.update(arrived)
            self._calls += reply.calls
            self._tokens += reply.tokens
            self._advance(len(arrived))
        return [outputs[at] for at in range(len(draws))]

    def _scores(self, outputs: list[Output], keys: list[str]) -> list[float | None]:
        scorer, scores = self._criterion.scorer, self._kept_scores.read(keys)
        wanted = [at for at, one in enumerate(outputs) if not one.missing and at not in scores]
        size = _PAID_SCORES_AT_ONCE if scorer.is_paid else max(1, len(wanted))
        for batch in (wanted[start : start + size] for start in range(0, len(wanted), size)):
            contents = [outputs[at].content for at in batch]
            checked = map(self._criterion.checked_score, scorer.score(contents), contents)
            arrived = dict(zip(batch, checked, strict=True))
            self._kept_scores.write(keys, arrived)
            scores.update(arrived)
        return [scores.get(at) for at in range(len(outputs))]


@contextmanager
def open_sampler(
    generator: GeneratorBackend, criterion: Criterion, seed: int, budget: int, path: Path | None
) -> Iterator[Sampler]:
    """A sampler for one run, which reports its progress and leaves nothing open."""
    criterion.scorer.check()
    with ExitStack() as stack:
        stack.callback(generator.release)
        cache = stack.enter_context(closing(SampleCache(path))) if path else None
        advance = stack.enter_context(task("Sampling", budget))
        yield Sampler(generator, criterion, seed, budget, cache, advance)


def cache_path(cache: object) -> Path | None:
    """The user's `cache`, as a path that means the same in a worker."""
    if not (cache is None or isinstance(cache, str | PathLike)):
        raise InputError(f"cache must be the path of a file, not {cache!r}.")
    return None if cache is None else Path(cache).expanduser().absolute()


def hashes(generator: GeneratorBackend, scorer: ScorerBackend) -> dict[str, str]:
    """What the cache's keys and a resumed run know the two by."""
    model = hash_of(generator.settings, generator.identity())
    return {"model": model, "scorer": hash_of(scorer.settings, scorer.identity())}


def hash_of(*things: Any) -> str:
    return fingerprint([object_fingerprint(item) if callable(item) else item for item in things])
