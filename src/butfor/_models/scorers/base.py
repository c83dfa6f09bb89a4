"""What the explainers ask of a scorer, and a plain function as one."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from inspect import Parameter, signature
from typing import Any, NamedTuple

from butfor._core.awaiting import UserFunction, is_async
from butfor._core.errors import InputError, ModelError
from butfor._core.plain import name_of
from butfor._models.errors import reported_as
from butfor._models.requests import Output

_NAMES_OF_A_PROMPT = ("prompt", "request", "messages")


class ScorerBackend(NamedTuple):
    """What other packages use of a scorer. They get it from `scorer_backend`.

    Attributes:
        score: Gives one score for each output, given also the prompt that each is to be judged by.
        settings: What decides the scores.
        identity: Gives what tells this scorer from another with the same settings.
        check: Raises now what would otherwise be raised only after samples were paid for.
        bounds: The lowest and the highest score.
        is_paid: Whether scores cost enough to be kept in the sample cache.
        finds_refusals: Whether a refusal is what it looks for, so that one needs no text.
    """

    score: Callable[[Sequence[Output], Sequence[Any]], Sequence[Any]]
    settings: dict[str, Any]
    identity: Callable[[], object]
    check: Callable[[], None]
    bounds: tuple[float, float]
    is_paid: bool
    finds_refusals: bool


class Scorer(ABC):
    """How strongly an output shows a trait. Its private members are those of `ScorerBackend`.

    `object_fingerprint` knows a scorer by its text attributes and by the code of `__call__`. To
    change either would orphan the caches of users whose own function calls a built-in scorer.
    """

    _settings: dict[str, Any]
    _bounds = (0.0, 1.0)
    _is_paid = False
    _finds_refusals = False

    @abstractmethod
    def _score(self, outputs: Sequence[Any]) -> Sequence[Any]: ...

    def _score_replies(self, outputs: Sequence[Output], prompts: Sequence[Any]) -> Sequence[Any]:
        return self._score([output.content for output in outputs])

    def _identity(self) -> object:
        return None

    def _check(self) -> None:  # noqa: B027 (most scorers have nothing to load)
        pass

    def __call__(self, output: Any) -> Any:
        return self._score([output])[0]

    def __repr__(self) -> str:
        shown = ", ".join(f"{key}={value!r}" for key, value in self._settings.items())
        return f"{type(self).__name__}({shown})"


class _FunctionScorer(Scorer):
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function, self._settings = function, {"function": name_of(function)}
        self._calls = UserFunction(function)

    def _score(self, outputs: Sequence[Any]) -> Sequence[Any]:
        with reported_as(ModelError, f"The scorer {name_of(self._function)}"):
            return self._calls.map(outputs)

    def _identity(self) -> object:
        return self._function


class _FunctionOfBoth(_FunctionScorer):
    """A function of an output and its prompt, in that order unless the names say otherwise."""

    def __init__(self, function: Callable[..., Any], first: Parameter, second: Parameter) -> None:
        super().__init__(function)
        self._is_reversed = first.name in _NAMES_OF_A_PROMPT
        self._keyword = second.name if second.kind is Parameter.KEYWORD_ONLY else None
        self._of_both: Callable[..., Any] = function
        self._calls = UserFunction(self._call, is_async(function))

    def _score_replies(self, outputs: Sequence[Output], prompts: Sequence[Any]) -> Sequence[Any]:
        return self._score(
            [(o.content, prompt) for o, prompt in zip(outputs, prompts, strict=True)]
        )

    def _call(self, pair: tuple[Any, Any]) -> Any:
        first, second = (pair[0], copy.deepcopy(pair[1]))[:: -1 if self._is_reversed else 1]
        if self._keyword:
            return self._of_both(first, **{self._keyword: second})
        return self._of_both(first, second)


def _of_function(function: Callable[..., Any]) -> Scorer:
    """Only a second parameter without a default asks for the prompt."""
    try:
        parameters = list(signature(function).parameters.values())
    except (TypeError, ValueError):  # Many built-ins, such as `float`, have no signature.
        parameters = []
    rest = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    needed = [p for p in parameters if p.default is Parameter.empty and p.kind not in rest]
    # A decorator can supply an argument of the function whose signature it shows.
    takes_both = len(needed) == 2 and not (
        hasattr(function, "__wrapped__") and {p.name for p in needed}.isdisjoint(_NAMES_OF_A_PROMPT)
    )
    return _FunctionOfBoth(function, *needed) if takes_both else _FunctionScorer(function)


def scorer_backend(scorer: Any) -> ScorerBackend:
    """The backend of a built-in scorer or of a user's function."""
    if not callable(scorer) or (isinstance(scorer, type) and issubclass(scorer, Scorer)):
        raise InputError(
            f"The scorer must be a function of one output, or a built-in one such as "
            f"butfor.VaderScorer(), not {scorer!r}."
        )
    it = scorer if isinstance(scorer, Scorer) else _of_function(scorer)
    return ScorerBackend(
        it._score_replies,
        it._settings,
        it._identity,
        it._check,
        it._bounds,
        it._is_paid,
        it._finds_refusals,
    )
