"""Scored samples of masked prompts, within a budget. No sample is ever handed out twice."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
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
from butfor._models.generator import Draw, Generator, Output
from butfor._prompt.trait import Trait


class BudgetSpentError(Exception):
    """The search asked for more samples than are left."""


class Sample(NamedTuple):
    output: Output
    score: float | None
    """None where the model gave nothing to score."""


def scores_of(samples: Sequence[Sample]) -> list[float]:
    return [sample.score for sample in samples if sample.score is not None]


@dataclass(frozen=True)
class Store:
    """An open cache, with the hashes that tell this generator and scorer from any other."""

    cache: SampleCache
    generator: str
    scorer: str


class Sampler:
    """The n-th sample of a prompt has a seed and a cache key of its own, and n only ever rises.

    So a rerun meets the same samples in the same order, and within a run each one is fresh.
    """

    def __init__(
        self,
        generator: Generator,
        trait: Trait,
        seed: int,
        budget: int,
        store: Store | None,
        advance: Callable[[int], None],
    ) -> None:
        self._generator, self._trait, self._seed = generator, trait, seed
        self._store, self._advance = store, advance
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
        owner = self._store.generator if self._store else ""
        outputs = {at: Output(*value) for at, value in self._read(owner, keys).items()}
        self._cached += len(outputs)
        self._advance(len(outputs))
        missing = [at for at in range(len(draws)) if at not in outputs]
        for reply in self._generator._sample([draws[at] for at in missing]) if missing else ():
            arrived = {missing[position]: output for position, output in reply.outputs.items()}
            if owner:
                self._write(owner, {keys[at]: [o.content, o.gap] for at, o in arrived.items()})
            outputs.update(arrived)
            self._calls += reply.calls
            self._tokens += reply.tokens
            self._advance(len(arrived))
        return [outputs[at] for at in range(len(draws))]

    def _scores(self, outputs: list[Output], keys: list[str]) -> list[float | None]:
        scorer = self._trait._scorer
        owner = self._store.generator + self._store.scorer if self._store and scorer._paid else ""
        scores = self._read(owner, keys)
        missing = [at for at, output in enumerate(outputs) if not output.gap and at not in scores]
        # A paid scorer gets small batches, so that an error loses little.
        size = 8 if scorer._paid else max(1, len(missing))
        for batch in (missing[start : start + size] for start in range(0, len(missing), size)):
            contents = [outputs[at].content for at in batch]
            checked = map(self._trait._checked_score, scorer._score(contents), contents)
            scores.update(zip(batch, checked, strict=True))
            self._write(owner, {keys[at]: scores[at] for at in batch})
        return [scores.get(at) for at in range(len(outputs))]

    def _read(self, owner: str, keys: list[str]) -> dict[int, Any]:
        if not (owner and self._store):
            return {}
        full_keys = [f"{owner}:{key}" for key in keys]
        found = self._store.cache.read(full_keys)
        return {at: found[key] for at, key in enumerate(full_keys) if key in found}

    def _write(self, owner: str, values: Mapping[str, Any]) -> None:
        if owner and self._store and values:
            self._store.cache.write({f"{owner}:{key}": value for key, value in values.items()})


@contextmanager
def open_sampler(
    generator: Generator, trait: Trait, seed: int, budget: int, cache: Path | None
) -> Iterator[Sampler]:
    """A sampler for one run, which reports its progress and leaves nothing open."""
    trait._scorer._check()
    with ExitStack() as stack:
        stack.callback(generator._release)
        store = None
        if cache is not None:
            owners = hashes(generator, trait)
            opened = stack.enter_context(closing(SampleCache(cache)))
            store = Store(opened, owners["model"], owners["scorer"])
        advance = stack.enter_context(task("Sampling", budget))
        yield Sampler(generator, trait, seed, budget, store, advance)


def cache_path(cache: object) -> Path | None:
    """The user's `cache`, as a path that means the same in a worker."""
    if not (cache is None or isinstance(cache, str | PathLike)):
        raise InputError(f"cache must be the path of a file, not {cache!r}.")
    return None if cache is None else Path(cache).expanduser().absolute()


def hashes(generator: Generator, trait: Trait) -> dict[str, str]:
    return {
        "model": hash_of(generator._settings(), generator._identity()),
        "scorer": hash_of(trait._scorer._settings(), trait._scorer._identity()),
    }


def hash_of(*things: Any) -> str:
    return fingerprint([object_fingerprint(item) if callable(item) else item for item in things])
