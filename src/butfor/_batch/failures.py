"""Telling one bad input, which is recorded, from a fault that would fail them all."""

from typing import Any

from butfor._batch.job import Finished, Job, Numbered, Outcomes, explain_chunk
from butfor._core.errors import ButforError, ModelError
from butfor._core.results import Result
from butfor._core.seeds import fingerprint

_OPENING_FAILURES = 25
"""A run that opens with this many failures, and nothing else, is judged as a whole."""

_MODEL_FAILURES = 3
"""After this many model errors in a row, the model is tried on an input that worked before."""

FinishedInputs = list[tuple[Numbered, Finished]]


class Triage:
    """Holds failures back until it is clear that they are the inputs' own.

    A broken model should stop the run at once, and not fail each input in turn.
    """

    def __init__(self, job: Job, known_good: Numbered | None) -> None:
        self._job = job
        self._known_good = known_good
        self._held: list[tuple[Numbered, ButforError]] = []

    def sort(self, outcomes: Outcomes) -> FinishedInputs:
        """The results that can be recorded now."""
        finished = [(item, got) for item, got in outcomes if not isinstance(got, ButforError)]
        self._held += [(item, got) for item, got in outcomes if isinstance(got, ButforError)]
        if finished:
            self._known_good = finished[-1][0]
            return sorted(self._release() + finished, key=lambda pair: pair[0][0])
        if self._known_good is None:
            return self.settle() if len(self._held) >= _OPENING_FAILURES else []
        return [] if 0 < self._model_errors() < _MODEL_FAILURES else self.settle()

    def settle(self) -> FinishedInputs:
        """Record the held failures, or raise their common cause."""
        if self._held and self._fault_is_general():
            raise self._held[-1][1]
        return self._release()

    def _model_errors(self) -> int:
        return sum(isinstance(error, ModelError) for _, error in self._held)

    def _fault_is_general(self) -> bool:
        if self._known_good is not None:
            return bool(self._model_errors()) and isinstance(
                explain_chunk(self._job, [self._known_good])[0][1], ButforError
            )
        inputs = {fingerprint(self._job.original(item)) for (_, item), _ in self._held}
        messages = {str(error) for _, error in self._held}
        return self._model_errors() == len(self._held) or len(inputs) > len(messages) == 1

    def _release(self) -> FinishedInputs:
        held, self._held = self._held, []
        finish = self._job.finish
        return [(numbered, finish(self._failed(numbered[1], error))) for numbered, error in held]

    def _failed(self, item: object, error: ButforError) -> Result:
        job = self._job
        run: dict[str, Any] = {"settings": job.settings, "seed": job.seed, "id": job.identify(item)}
        return Result(job.kind, "failed", job.original(item), reason=str(error), **run)
