"""One model's part of the sample cache, and how far it can be trusted."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from butfor._batch import object_fingerprint
from butfor._core.seeds import fingerprint
from butfor._models.cache import SampleCache
from butfor._models.generator import GeneratorBackend
from butfor._models.scorers.base import ScorerBackend

_OUTDATED = "outdated"
"""The entry of a named model that was seen to answer otherwise than it once did."""


class CacheSection(NamedTuple):
    """The values of one model, or of one model and scorer. Without a cache it keeps nothing."""

    cache: SampleCache | None = None
    owner: str = ""
    is_sure: bool = True
    """False for a function that has no `key`, and for a model that was seen to have changed."""

    def read(self, keys: list[str], *, sure: bool) -> dict[int, Any]:
        """The values found, by the position of their key. With `sure`, none that may be old."""
        if self.cache is None or (sure and not self.is_sure):
            return {}
        return self.cache.read([f"{self.owner}:{key}" for key in keys])

    def write(self, keys: list[str], values: Mapping[int, Any]) -> None:
        if self.cache and values:
            named = {f"{self.owner}:{keys[at]}": value for at, value in values.items()}
            self.cache.write(named, replace=not self.is_sure)


def sections(
    cache: SampleCache | None, generator: GeneratorBackend, scorer: ScorerBackend, key: str | None
) -> tuple[CacheSection, CacheSection]:
    """Where the outputs are kept, and where their scores are."""
    if cache is None:
        return CacheSection(), CacheSection()
    model, model_is_sure = _owner(generator, key)
    model_is_sure &= not cache.read([f"{model}:{_OUTDATED}"])
    outputs = CacheSection(cache, model, model_is_sure)
    if not scorer.is_paid:
        return outputs, CacheSection()
    judge, judge_is_sure = _owner(scorer, key)
    return outputs, CacheSection(cache, model + judge, model_is_sure and judge_is_sure)


def mark_outdated(cache: SampleCache, generator: GeneratorBackend) -> None:
    """From now on, the samples kept under this model's name only guide searches."""
    cache.write({f"{_owner(generator, None)[0]}:{_OUTDATED}": True})


def _owner(backend: GeneratorBackend | ScorerBackend, key: str | None) -> tuple[str, bool]:
    """A hash for the cache's keys, and whether it is sure to differ for another model."""
    identity = backend.identity()
    if key is None:
        return hash_of(backend.settings, identity), not callable(identity)
    if not callable(identity):
        return hash_of(backend.settings, identity, key), True
    sees_prompt = backend.settings.keys() & {"with_prompt"}
    # The key stands for the function, so renaming or editing that keeps its samples.
    return hash_of(backend.settings.get("rubric"), key, *sees_prompt), True


def hashes(generator: GeneratorBackend, scorer: ScorerBackend) -> dict[str, str]:
    """What a resumed run knows the two by. A function is known only by what it does."""
    backends: dict[str, GeneratorBackend | ScorerBackend] = {"model": generator, "scorer": scorer}
    owners = {name: _owner(backend, None) for name, backend in backends.items()}
    return {name: digest for name, (digest, is_sure) in owners.items() if is_sure}


def hash_of(*things: Any) -> str:
    return fingerprint([object_fingerprint(item) if callable(item) else item for item in things])
