"""What the explainers ask of a generative model, and a plain function as one."""

import copy
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from butfor._core.awaiting import UserFunction, is_async
from butfor._core.errors import InputError, ModelError
from butfor._core.logs.conversation import API_NAMES, Api
from butfor._core.logs.reading import conversation_of
from butfor._core.plain import name_of
from butfor._core.seeds import derive_seed, fingerprint
from butfor._models.errors import reported_as
from butfor._models.formats.translation import translated
from butfor._models.replies import gathered
from butfor._models.requests import Draw, Output, Reply

_SECONDS_A_REPLY = 0.05
"""Each reply is a write to the cache, so a quick function's outputs are gathered for this long."""


class GeneratorBackend(ABC):
    """A source of independent samples. Other packages get one from `generator_backend`."""

    settings: dict[str, Any]
    """What decides the distribution of the outputs. Never a secret."""
    api: Api | None = "chat"
    """The format that a logged request is put into. None for a function, which gets it as it is."""
    samples_a_call = 1
    """How many samples of a prompt can share one reading of it."""

    @abstractmethod
    def sample(self, draws: Sequence[Draw]) -> Iterator[Reply]:
        """One output for each draw, handed over as it arrives so that none is lost to an error."""

    def answers(self, draws: Sequence[Draw]) -> Iterator[Reply]:
        """The same without the words of a refusal, which a caller would take for an answer."""
        for reply in self.sample(draws):
            blank = {at: Output(None, o.missing) for at, o in reply.outputs.items() if o.missing}
            yield reply._replace(outputs=reply.outputs | blank)

    def identity(self) -> object:
        """What tells this model from another with the same settings; for a function, itself."""
        return None

    def most_tokens(self, prompt: Any) -> tuple[int, int]:
        """The most tokens that one sample reads and writes, or zeros where that is unknown."""
        return 0, 0

    def likely_input_tokens(self, prompt: Any) -> int:
        return self.most_tokens(prompt)[0]

    def is_async(self) -> bool:
        return False

    def is_greedy(self, prompt: Any) -> bool:
        return self.settings.get("temperature") == 0

    def may_repeat_itself(self, prompt: Any) -> bool:
        """Whether identical samples could be a fault of a server that was asked to vary them."""
        return False

    def notes(self, prompt: Any) -> list[str]:
        """What the model does not get of this prompt."""
        if self.api is None or isinstance(prompt, str):
            return []
        lost = ", ".join(translated(prompt, self.api).left_out)
        return [f"In the {API_NAMES[self.api]} format, the request lacks its {lost}."] * bool(lost)

    def cache_name(self, prompt: Any) -> str:
        """The first release cached some requests by plain hash, sent without their system text."""
        is_plain = self.api is None or isinstance(prompt, str)
        if is_plain or "chat" in conversation_of(prompt).apis:
            return fingerprint(prompt)
        return fingerprint(prompt, "translated")

    def release(self) -> None:  # noqa: B027 (most backends hold nothing)
        """Drop what was kept to speed up one run."""


class Generator:
    """What users hold of a backend: they can call it, show it and hand it to an explainer.

    `object_fingerprint` knows a generator by the text attributes here and by the code of
    `__call__`, docstring included. To change either would orphan the caches of users whose own
    function calls a built-in generator.
    """

    def __init__(self, backend: GeneratorBackend, system: str | None = None) -> None:
        self._backend, self._system = backend, system
        self._sample, self._release = backend.answers, backend.release

    def __call__(self, prompt: Any, *, seed: int = 0) -> Any:
        """One output, or None where the model gave none. The same seed gives the same output."""
        try:
            (reply,) = (r for r in self._sample([Draw(prompt, derive_seed(seed))]) if r.outputs)
        finally:
            self._release()
        return reply.outputs[0].content

    def __repr__(self) -> str:
        shown = ", ".join(f"{key}={value!r}" for key, value in self._backend.settings.items())
        return f"{type(self).__name__}({shown})"


class FunctionBackend(GeneratorBackend):
    """A function from one prompt to one output, which may be any object that the scorer takes."""

    api = None

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function, self.settings = function, {"function": name_of(function)}
        self._calls = UserFunction(self._ask, is_async(function))

    def sample(self, draws: Sequence[Draw]) -> Iterator[Reply]:
        ready, since = dict[int, Output](), time.monotonic()
        with reported_as(ModelError, f"The generator {name_of(self._function)}"):
            outputs = self._calls.as_completed([draw.prompt for draw in draws])
            for left in reversed(range(len(draws))):
                try:
                    position, content = next(outputs)
                except BaseException:
                    yield Reply(ready, calls=len(ready))
                    raise
                ready[position] = Output(content, "empty" if content is None else None)
                if not left or time.monotonic() - since > _SECONDS_A_REPLY:
                    yield Reply(ready, calls=len(ready))
                    ready, since = {}, time.monotonic()

    def is_async(self) -> bool:
        return is_async(self._function)

    def _ask(self, prompt: Any) -> Any:
        # A chat function often appends its reply to the list that it was given.
        return gathered(self._function(copy.deepcopy(prompt)))

    def identity(self) -> object:
        return self._function


def generator_backend(generator: Any) -> GeneratorBackend:
    """The backend of a built-in generator or of a user's function."""
    if isinstance(generator, Generator):
        return generator._backend
    if callable(generator) and not hasattr(generator, "generation_config"):
        return FunctionBackend(generator)
    shown = repr(generator) if isinstance(generator, str) else f"a {type(generator).__name__}"
    raise InputError(
        f"The generator must be a function of one prompt, not {shown}. "
        "Wrap a model in butfor.HuggingFaceGenerator, OpenAIGenerator or AnthropicGenerator."
    )
