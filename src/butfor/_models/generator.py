"""What the prompt searches ask of a generative model, and a plain function as one."""

import copy
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from butfor._core.errors import ButforError, InputError, ModelError, first_line
from butfor._core.plain import name_of
from butfor._core.seeds import derive_seed

Gap = Literal["empty", "refused", "filtered"]


@dataclass(frozen=True)
class Draw:
    """One sample to take. Draws of one prompt stand together and share its object."""

    prompt: Any
    seed: int


@dataclass(frozen=True)
class Output:
    """One sample: what the model wrote, or why there is nothing to score."""

    content: Any = None
    gap: Gap | None = None

    @classmethod
    def of(cls, text: str | None) -> "Output":
        """A language model's text. A blank one would score as harmless, so it is a gap."""
        return cls(text) if text and text.strip() else cls(gap="empty")


@dataclass(frozen=True)
class Reply:
    """What the model produced, by the position of each draw."""

    outputs: dict[int, Output]
    tokens: int = 0
    calls: int = 1


class Generator(ABC):
    """A source of independent samples."""

    @abstractmethod
    def _sample(self, draws: Sequence[Draw]) -> Iterator[Reply]:
        """One output for each draw, handed over as it arrives so that none is lost to an error."""

    @abstractmethod
    def _settings(self) -> dict[str, Any]:
        """What decides the distribution of the outputs. Never a secret."""

    def _identity(self) -> object:
        """What tells this model from another with the same settings."""
        return None

    def _most_tokens(self, prompt: Any) -> tuple[int, int]:
        """The most tokens that one sample reads and writes, or zeros where that is unknown."""
        return 0, 0

    def _may_repeat_itself(self, prompt: Any) -> bool:
        """Whether identical samples could be a fault of a server that was asked to vary them."""
        return False

    def _release(self) -> None:  # noqa: B027 (most generators hold nothing)
        """Drop what was kept to speed up one run."""

    def __call__(self, prompt: Any, *, seed: int = 0) -> Any:
        """One output, or None where the model gave none. The same seed gives the same output."""
        try:
            (reply,) = (r for r in self._sample([Draw(prompt, derive_seed(seed))]) if r.outputs)
        finally:
            self._release()
        return reply.outputs[0].content

    def __repr__(self) -> str:
        shown = ", ".join(f"{key}={value!r}" for key, value in self._settings().items())
        return f"{type(self).__name__}({shown})"


class FunctionGenerator(Generator):
    """A function from one prompt to one output, which may be any object that the scorer takes."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def _sample(self, draws: Sequence[Draw]) -> Iterator[Reply]:
        """A quick function's outputs are handed over together: each reply is a write to disk."""
        ready, since = dict[int, Output](), time.monotonic()
        for position, draw in enumerate(draws):
            try:
                ready[position] = self._call(draw.prompt)
            except BaseException:
                yield Reply(ready, calls=len(ready))
                raise
            if position == len(draws) - 1 or time.monotonic() - since > 0.05:
                yield Reply(ready, calls=len(ready))
                ready, since = {}, time.monotonic()

    def _call(self, prompt: Any) -> Output:
        try:
            # A chat function often appends its reply to the list that it was given.
            content = self._function(copy.deepcopy(prompt))
        except ButforError:
            raise
        except Exception as error:
            name = name_of(self._function)
            raise ModelError(f"The generator {name} raised {first_line(error)}") from error
        return Output(content, "empty" if content is None else None)

    def _settings(self) -> dict[str, Any]:
        return {"function": name_of(self._function)}

    def _identity(self) -> object:
        return self._function


def as_generator(generator: Any) -> Generator:
    if isinstance(generator, Generator):
        return generator
    if callable(generator) and not hasattr(generator, "generation_config"):
        return FunctionGenerator(generator)
    shown = repr(generator) if isinstance(generator, str) else f"a {type(generator).__name__}"
    raise InputError(
        f"The generator must be a function of one prompt, not {shown}. "
        "Wrap a model in butfor.HuggingFaceGenerator or butfor.OpenAIGenerator."
    )


def as_request(prompt: Any, *, chat: bool, system: str | None) -> dict[str, Any]:
    """Text, messages or a logged request, as a request with either "messages" or "prompt"."""
    if isinstance(prompt, Mapping):
        request = dict(prompt)
    elif not isinstance(prompt, str):
        request = {"messages": list(prompt)}
    elif chat:
        request = {"messages": [{"role": "user", "content": prompt}]}
    else:
        request = {"prompt": prompt}
    if system is not None and "messages" in request:
        request["messages"] = [{"role": "system", "content": system}, *request["messages"]]
    elif system is not None:
        request["prompt"] = f"{system}\n\n{request['prompt']}"
    return request
