"""What a run can cost, known before it starts, and what it is costing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

_meter: ContextVar[Callable[[int], None] | None] = ContextVar("meter", default=None)


@dataclass(frozen=True)
class Cost:
    """The most that one run can ask of a language model, from an explainer's `most_cost`.

    Attributes:
        samples: The most outputs drawn, or texts decided.
        input_tokens: The most tokens read, were each sample a request of its own. For a hosted
            model every byte of a request counts as a token, and an image as 5,000. It is 0 for a
            function.
        output_tokens: The most tokens written. It is 0 for a function.
        likely: The same three figures as an estimate, for an input with one clear cause. The
            search is run on a stand-in for the model to count the samples. It is None within an
            estimate, and for the decisions of a local model.

    Example:
        >>> from butfor import OpenAIGenerator, PromptExplainer, Trait, VaderScorer
        >>> generator = OpenAIGenerator("my-model", "http://127.0.0.1:8000/v1", max_tokens=20)
        >>> cost = PromptExplainer(generator, Trait(VaderScorer())).most_cost("Be blunt")
        >>> cost.samples, cost.output_tokens, cost.likely.samples < 500
        (5000, 100000, True)
    """

    samples: int
    input_tokens: int
    output_tokens: int
    likely: "Cost | None" = field(default=None, repr=False, compare=False)


@contextmanager
def metered(meter: Callable[[int], None]) -> Iterator[None]:
    """Give `meter` the tokens of each reply from a server, also a judge's, in whichever thread."""
    token = _meter.set(meter)
    try:
        yield
    finally:
        _meter.reset(token)


def record_reply(tokens: int) -> None:
    if meter := _meter.get():
        meter(tokens)
