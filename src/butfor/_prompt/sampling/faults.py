"""Variants of a prompt on which the model fails. They count as unscored, and stop nothing."""

from collections.abc import Generator, Iterator, Sequence
from typing import Any

from butfor._core.errors import InputError, ModelError, UnavailableError
from butfor._core.seeds import fingerprint
from butfor._models.generator import GeneratorBackend
from butfor._models.requests import Draw, Output, Reply, by_prompt

_TRIES = 2
"""A prompt is given up after this many tries in a row that yield no output."""


class FaultyPrompts:
    """Stands between a sampler and its generator."""

    def __init__(self, generator: GeneratorBackend) -> None:
        self._generator = generator
        self.original: Any = None
        """The prompt whose variants are sampled. While it is None, any failure is raised."""
        self._errors: dict[str, str] = {}

    def notes(self) -> Iterator[str]:
        for error in list(self._errors.values())[:1]:
            yield (
                f"The model fails on {len(self._errors):,} of the masked prompts. They were left "
                f"out, so other or smaller answers may exist. {error}"
            )

    def sample(self, draws: Sequence[Draw]) -> Iterator[Reply]:
        """The generator's replies, with "failed" outputs for the variants that it cannot take."""
        groups = by_prompt(draws)
        waiting = set(range(len(draws)))
        usable = [at for group in groups if not self._has_failed(draws[group[0]]) for at in group]
        error = yield from self._ask(draws, usable, waiting)
        if error and self.original is None:
            raise error
        if error and len(waiting) == len(draws) and all(map(self._is_original, draws)):
            raise error
        for group in groups:
            yield from self._retry(draws, group, waiting)
        if waiting:
            yield Reply(dict.fromkeys(waiting, Output(missing="failed")), calls=0)

    def _is_original(self, draw: Draw) -> bool:
        return fingerprint(draw.prompt) == fingerprint(self.original)

    def _has_failed(self, draw: Draw) -> bool:
        return bool(self._errors) and fingerprint(draw.prompt) in self._errors

    def _ask(
        self, draws: Sequence[Draw], positions: list[int], waiting: set[int]
    ) -> Generator[Reply, None, Exception | None]:
        """Yields what arrives and takes it off `waiting`. Returns the error, if there is one."""
        try:
            for reply in self._generator.sample([draws[at] for at in positions]):
                outputs = {positions[at]: output for at, output in reply.outputs.items()}
                waiting.difference_update(outputs)
                yield reply._replace(outputs=outputs)
        except UnavailableError:
            raise
        except (ModelError, InputError) as error:
            return error
        return None

    def _retry(self, draws: Sequence[Draw], group: list[int], waiting: set[int]) -> Iterator[Reply]:
        """A failure is a variant's own only while the model still answers the original."""
        first, tries = draws[group[0]], 0
        while (rest := [at for at in group if at in waiting]) and not self._has_failed(first):
            error = yield from self._ask(draws, rest, waiting)
            tries = tries + 1 if waiting.issuperset(rest) else 0
            if error and tries == _TRIES:
                if self._is_original(first):
                    raise error
                self._errors[fingerprint(first.prompt)] = str(error)
            elif error and tries:
                for reply in self._generator.sample([Draw(self.original, first.seed)]):
                    yield reply._replace(outputs={})
