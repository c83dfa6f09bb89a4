"""What an explainer hands to the batch runner, and how one chunk of it is run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from butfor._core.errors import ButforError, InputError, ModelError, UnavailableError
from butfor._core.results import Kind, Result

Numbered = tuple[int, Any]
"""An input with its position among all inputs."""

Finished = Any
"""What `Job.finish` makes of a result."""

Outcomes = list[tuple[Numbered, Finished | ButforError]]


class Stored(NamedTuple):
    """A result as a run's file holds it."""

    result: Result
    near_misses: Sequence[Any] = ()
    """Inputs just short of its answers. A model that accepts one would have other answers."""


@dataclass(frozen=True)
class Job:
    """One question, to be asked of many inputs. Workers get it through cloudpickle.

    Options are checked before a job is made: a fault in them is no single input's failure.
    """

    kind: Kind
    explain: Callable[[Sequence[Any]], Sequence[Result]]
    """One result for each input of a chunk. It simply raises if any of them is bad."""
    settings: dict[str, Any]
    """Everything that affects the answers, as in `Result.settings`; not batch sizes or retries."""
    seed: int
    fingerprints: Callable[[], dict[str, str]]
    """Hashes of what the settings cannot show, by the name an error should use: "model", "data"."""
    chunk_size: int = 1
    """How many inputs `explain` takes at once."""
    original: Callable[[Any], Any] = lambda item: item
    """An input as `Result.original` holds it."""
    identify: Callable[[Any], Any] = lambda item: None
    """An input's `Result.id`."""
    finish: Callable[[Result], Finished] = lambda result: result
    """Applied to each result where it is made. Encoding there spares the run's one writer."""
    recheck: Callable[[Sequence[Stored]], Sequence[str | None]] = lambda all_: [None] * len(all_)
    """Asks the model again. For each result, None if it holds, or else what has changed and how
    that shows, as in "model: its answer now gets 'deny'"."""
    explain_to_store: Callable[[Sequence[Any]], Sequence[Stored]] | None = None
    """In place of `explain` where a file is written, if the job has near misses to add."""
    caller_works: bool = False
    """Whether the calling process counts as one of the workers, which spares one start. The others'
    results then wait for its chunk to end, so chunks must be quick."""

    def stored_results(self, inputs: Sequence[Any]) -> Sequence[Stored]:
        if self.explain_to_store:
            return self.explain_to_store(inputs)
        return list(map(Stored, self.explain(inputs)))


def explain_chunk(job: Job, chunk: Sequence[Numbered]) -> Outcomes:
    """Each input's result or error. A chunk that raises is halved until the cause stands alone."""
    try:
        results = job.explain([item for _, item in chunk])
        return list(zip(chunk, map(job.finish, results), strict=True))
    except UnavailableError:
        raise
    except (InputError, ModelError) as error:
        if len(chunk) == 1:
            return [(chunk[0], error)]
    half = len(chunk) // 2
    return explain_chunk(job, chunk[:half]) + explain_chunk(job, chunk[half:])
