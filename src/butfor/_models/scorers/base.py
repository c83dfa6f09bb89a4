"""What the explainers ask of a scorer, and a plain function as one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from butfor._core.awaiting import UserFunction
from butfor._core.errors import InputError, ModelError
from butfor._core.plain import name_of
from butfor._models.errors import reported_as


class ScorerBackend(NamedTuple):
    """What other packages use of a scorer. They get it from `scorer_backend`.

    Attributes:
        score: Gives one score for each output.
        settings: What decides the scores.
        identity: Gives what tells this scorer from another with the same settings.
        check: Raises now what would otherwise be raised only after samples were paid for.
        bounds: The lowest and the highest score.
        is_paid: Whether scores cost enough to be kept in the sample cache.
    """

    score: Callable[[Sequence[Any]], Sequence[Any]]
    settings: dict[str, Any]
    identity: Callable[[], object]
    check: Callable[[], None]
    bounds: tuple[float, float]
    is_paid: bool


class Scorer(ABC):
    """How strongly an output shows a trait. Its private members are those of `ScorerBackend`.

    `object_fingerprint` knows a scorer by its text attributes and by the code of `__call__`. To
    change either would orphan the caches of users whose own function calls a built-in scorer.
    """

    _settings: dict[str, Any]
    _bounds = (0.0, 1.0)
    _is_paid = False

    @abstractmethod
    def _score(self, outputs: Sequence[Any]) -> Sequence[Any]: ...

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


def scorer_backend(scorer: Any) -> ScorerBackend:
    """The backend of a built-in scorer or of a user's function."""
    if not callable(scorer) or (isinstance(scorer, type) and issubclass(scorer, Scorer)):
        raise InputError(
            f"The scorer must be a function of one output, or a built-in one such as "
            f"butfor.VaderScorer(), not {scorer!r}."
        )
    it = scorer if isinstance(scorer, Scorer) else _FunctionScorer(scorer)
    return ScorerBackend(it._score, it._settings, it._identity, it._check, it._bounds, it._is_paid)
