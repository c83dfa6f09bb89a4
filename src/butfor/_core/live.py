"""What a front end asks of an explainer of texts besides `explain`: parts, edits and trials."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from butfor._core.costs import Cost
from butfor._core.results import Evidence, Result, TextChange

Span = tuple[int, int]
Place = Literal["server", "function", "local"]
"""Where a model runs. A function may call a server, so only "local" is known to cost nothing."""


class Passage(NamedTuple):
    """One string of an input, or something such as a tool that can only be removed."""

    label: str
    text: str
    parts: Sequence[Span]
    """What can be switched off. Parts are numbered from 0, through all of an input's passages."""
    causes: Sequence[Span]
    is_text: bool = True


@dataclass(frozen=True)
class Trial:
    """What the model did with one input: `evidence` for a prompt, and the rest for a decision."""

    evidence: Evidence | None = None
    outcome: Any = None
    probabilities: dict[str, float] | None = None
    reasoning: str | None = None
    notes: tuple[str, ...] = ()
    drawn: Any = None
    """The explainer's own record of the samples, for when the trial is used again."""


class Inputs(NamedTuple):
    """An input, and perhaps an edit of it to try beside it."""

    before: Any
    after: Any = None
    known: Trial | None = None
    """An earlier trial of `before`, which need not be paid for again."""


class LiveText(Protocol):
    """`options` are those of `explain`. Only `trials` and `search` call a model."""

    kind: Literal["prompt", "decision"]
    settings: dict[str, Any]
    places: frozenset[Place]
    """Of all its models: a judge and a rewriter too."""
    units: Sequence[str]
    """The ways to divide an input into parts, the default first."""
    labels: Sequence[str]
    most_samples: int

    def check(self, given: Any) -> None:
        """Raise `InputError` unless it is an input of this explainer's kind."""

    def passages(
        self, given: Any, unit: str, causes: Iterable[TextChange] = ()
    ) -> list[Passage]: ...

    def masked(self, given: Any, unit: str, parts: Collection[int]) -> Any: ...

    def rewritten(self, given: Any, texts: Mapping[int, str]) -> Any:
        """With new texts for some passages."""

    def trials_cost(self, inputs: Inputs, samples: int) -> Cost: ...

    def trials(self, inputs: Inputs, samples: int, seed: int) -> list[Trial]: ...

    def check_search(self, given: Any, options: Mapping[str, Any]) -> None:
        """Raise `InputError` if it cannot be searched, as where it does not fit the template."""

    def search_cost(self, given: Any, options: Mapping[str, Any]) -> Cost: ...

    def search(self, given: Any, options: Mapping[str, Any]) -> Result: ...


def places_in(settings: Any) -> Iterator[Place]:
    """Of each generator and scorer that these settings describe."""
    if not isinstance(settings, dict):
        return
    if "base_url" in settings:
        yield "server"
    elif "function" in settings:
        yield "function"
    elif "model" in settings or "classifier" in settings:
        yield "local"
    else:
        for name in ("generator", "scorer", "judge", "guard", "repair"):
            yield from places_in(settings.get(name))
