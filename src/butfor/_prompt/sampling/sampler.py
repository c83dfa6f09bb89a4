"""Scored samples of masked prompts, within a budget. No sample is ever handed out twice."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from hashlib import blake2b
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from butfor._core.deadlines import check_time
from butfor._core.errors import InputError
from butfor._core.progress import task
from butfor._core.results import Usage
from butfor._models.cache import SampleCache
from butfor._models.generator import GeneratorBackend
from butfor._models.requests import Draw, Output
from butfor._models.scorers.base import ScorerBackend
from butfor._prompt.sampling.faults import FaultyPrompts
from butfor._prompt.sampling.kept import CacheSection, sections
from butfor._prompt.trait import Criterion

_PAID_SCORES_AT_ONCE = 8
"""As many as a hosted judge rates at once by default, and few enough that an error loses little."""


class BudgetSpentError(Exception):
    """The search asked for more samples than are left."""


class Sample(NamedTuple):
    output: Output
    score: float | None
    """None where the model gave nothing to score."""
    may_be_old: bool = False
    """Whether it is from the cache of a function, which may have changed since."""


def scores_of(samples: Sequence[Sample]) -> list[float]:
    return [sample.score for sample in samples if sample.score is not None]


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
        key: str | None = None,
    ) -> None:
        self.criterion, self._seed, self._advance = criterion, seed, advance
        self._kept_outputs, self._kept_scores = sections(cache, generator, criterion.scorer, key)
        self._generator, self.faults = generator, FaultyPrompts(generator)
        self._cache, self._key = cache, key
        self.budget = self.left = budget
        self.maybe_old = 0
        """How many of the samples handed out may be those of an earlier model."""
        self.reasoned = 0
        """How many held reasoning within `<think>` tags, which was not scored."""
        self._takes_old = True
        self._seeds: dict[str, set[int]] = defaultdict(set)
        self._calls = self._tokens = self._cached = 0
        self._started = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def is_async(self) -> bool:
        return self._generator.is_async()

    def usage(self) -> Usage:
        samples = self.budget - self.left
        return Usage(self._calls, samples, self._cached, self._tokens, self.seconds)

    def ratings_by(self, scorer: ScorerBackend) -> CacheSection:
        """Where another scorer's ratings of this model's outputs are kept."""
        return sections(self._cache, self._generator, scorer, self._key)[1]

    @contextmanager
    def holding_back(self, samples: int) -> Iterator[None]:
        """Keep so many samples of the budget for what follows the work inside."""
        self.left -= samples
        try:
            yield
        finally:
            self.left += samples

    def start_afresh(self) -> None:
        """Take no more samples that may be old, and return to the budget those that were taken."""
        self._spend(-self.maybe_old)
        self._cached -= self.maybe_old
        self._takes_old, self.maybe_old = False, 0
        if not self._kept_outputs.is_sure:
            self._seeds.clear()  # The new samples then take the old ones' places in the cache.

    def draw(self, orders: Sequence[tuple[Any, int]], *, sure: bool = True) -> list[list[Sample]]:
        """So many new samples of each prompt, all in one go so that the generator can batch.

        Without `sure` they are only to guide a search, and a function's cached ones will do.
        """
        total, sure = sum(count for _, count in orders), sure or not self._takes_old
        if total > self.left:
            raise BudgetSpentError
        draws, keys = [], []
        for prompt, count in orders:
            name = self._generator.cache_name(prompt)
            for _ in range(count):
                keys.append(f"{name}:{self._seed}:{len(self._seeds[name])}")
                draws.append(Draw(prompt, self._next_seed(name, keys[-1])))
        kept = {at: Output(*pair) for at, pair in self._kept_outputs.read(keys, sure=sure).items()}
        # A rating is of the output that was kept with it, and of no other.
        ratings = {at: x for at, x in self._kept_scores.read(keys, sure=sure).items() if at in kept}
        old = set() if self._kept_scores.is_sure else set(ratings)
        old |= set() if self._kept_outputs.is_sure else set(kept)
        self.maybe_old += len(old)
        written = self._outputs(draws, keys, kept)
        outputs = [output.without_reasoning() for output in written]
        reasoned = {at for at in range(total) if outputs[at] is not written[at]}
        self.reasoned += len(reasoned)
        # An earlier release had a judge rate the reasoning too.
        ratings = {at: x for at, x in ratings.items() if at not in reasoned}
        keys = [f"{key}:answer" if at in reasoned else key for at, key in enumerate(keys)]
        again = self._kept_scores.read(keys, sure=True) if reasoned else {}
        ratings |= {at: x for at, x in again.items() if at in kept}
        is_old = (at in old for at in range(total))
        samples = map(Sample, outputs, self._scores(outputs, draws, keys, ratings), is_old)
        return [[next(samples) for _ in range(count)] for _, count in orders]

    def _next_seed(self, name: str, key: str) -> int:
        used = self._seeds[name]
        while (seed := int.from_bytes(blake2b(key.encode(), digest_size=4).digest()) >> 1) in used:
            key += "+"  # 31 bits do collide now and then, which would repeat a sample.
        used.add(seed)
        return seed

    def _outputs(self, draws: list[Draw], keys: list[str], kept: dict[int, Output]) -> list[Output]:
        outputs = dict(kept)
        self._cached += len(kept)
        self._spend(len(kept))
        wanted = [at for at in range(len(draws)) if at not in kept]
        for reply in self.faults.sample([draws[at] for at in wanted]) if wanted else ():
            arrived = {wanted[position]: output for position, output in reply.outputs.items()}
            self._kept_outputs.write(
                keys, {at: o for at, o in arrived.items() if o.missing != "failed"}
            )
            outputs.update(arrived)
            self._calls += reply.calls
            self._tokens += reply.tokens
            self._spend(len(arrived))
            if len(outputs) < len(draws):
                check_time()
        return [outputs[at] for at in range(len(draws))]

    def _spend(self, samples: int) -> None:
        self.left -= samples
        self._advance(samples)

    def _scores(
        self, outputs: list[Output], draws: list[Draw], keys: list[str], scores: dict[int, float]
    ) -> list[float | None]:
        scorer = self.criterion.scorer
        wanted = [at for at, one in enumerate(outputs) if self._reads(one) and at not in scores]
        size = _PAID_SCORES_AT_ONCE if scorer.is_paid else max(1, len(wanted))
        for batch in (wanted[start : start + size] for start in range(0, len(wanted), size)):
            check_time()
            contents = [outputs[at].content for at in batch]
            given = scorer.score([outputs[at] for at in batch], [draws[at].prompt for at in batch])
            checked = map(self.criterion.checked_score, given, contents)
            arrived = dict(zip(batch, checked, strict=True))
            self._kept_scores.write(keys, arrived)
            scores.update(arrived)
        return [scores.get(at) for at in range(len(outputs))]

    def _reads(self, output: Output) -> bool:
        if output.missing == "refused":
            return bool(output.content) or self.criterion.scorer.finds_refusals
        return not output.missing


@contextmanager
def open_sampler(
    generator: GeneratorBackend,
    criterion: Criterion,
    seed: int,
    budget: int,
    path: Path | None,
    key: str | None = None,
) -> Iterator[Sampler]:
    """A sampler for one run, which reports its progress and leaves nothing open."""
    criterion.scorer.check()
    with ExitStack() as stack:
        stack.callback(generator.release)
        cache = stack.enter_context(closing(SampleCache(path))) if path else None
        advance = stack.enter_context(task("Sampling", budget))
        yield Sampler(generator, criterion, seed, budget, cache, advance, key)


def cache_path(cache: object) -> Path | None:
    """The user's `cache`, as a path that means the same in a worker."""
    if not (cache is None or isinstance(cache, str | PathLike)):
        raise InputError(f"cache must be the path of a file, not {cache!r}.")
    return None if cache is None else Path(cache).expanduser().absolute()


def checked_key(key: object) -> str | None:
    if not (key is None or (isinstance(key, str) and key.strip())):
        raise InputError(f"key must be a name for the model, such as 'bot-v3', not {key!r}.")
    return key
