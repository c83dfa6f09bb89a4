"""Samples from a server, whichever format it speaks."""

import math
import re
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from functools import partial
from typing import Any

from butfor._core.costs import record_reply
from butfor._core.deadlines import in_background
from butfor._models.generator import GeneratorBackend
from butfor._models.hosted.client import FilteredError, RejectedError
from butfor._models.hosted.tokens import likely_tokens, most_tokens
from butfor._models.hosted.wire import Wire
from butfor._models.requests import Draw, Output, Reply, Request, by_prompt

_MOST_CHOICES = 32
"""One request reads its prompt once for all its choices, but a failure also loses them all."""
_DEFAULT_MAX_TOKENS = 256
"""Without some limit, a run's cost would have no ceiling."""


class HostedBackend(GeneratorBackend):
    """Gives samples, and also answers single requests: `send(request(prompt))`."""

    def __init__(
        self, wire: Wire, fields: dict[str, Any], system: str | None, chat: bool, workers: int
    ) -> None:
        self.wire, self.api = wire, wire.api
        self.samples_a_call = _MOST_CHOICES if wire.takes_choices else 1
        self.settings = {**fields, "base_url": wire.connection.address, "chat": chat}
        self.settings |= {} if system is None else {"system": system}
        self.settings |= {} if wire.api == "chat" else {"api": wire.api}
        self.concurrency, self._system, self._chat = workers, system, chat
        self._fields = {**wire.defaults, **fields}
        self._too_many_choices, self._takes_seed = math.inf, wire.takes_seed

    def identity(self) -> object:
        return self.wire.connection.routing or None

    def request(self, prompt: Any) -> Request:
        """The request for one output of the prompt, with the generator's settings."""
        request = Request.of(
            prompt, self._fields, chat=self._chat, system=self._system, api=self.wire.api
        )
        return replace(request, max_tokens=request.max_tokens or _DEFAULT_MAX_TOKENS)

    def send(self, request: Request) -> Reply:
        """One call of the server. Raises `RejectedError` if it finds the request invalid."""
        reply = self.wire.send(request)
        record_reply(reply.tokens)
        return reply

    def most_tokens(self, prompt: Any) -> tuple[int, int]:
        request = self.request(prompt)
        return most_tokens(self.wire.body(request)), int(request.max_tokens or 0)

    def likely_input_tokens(self, prompt: Any) -> int:
        return likely_tokens(self.wire.body(self.request(prompt)))

    def is_greedy(self, prompt: Any) -> bool:
        return self.request(prompt).temperature == 0

    def may_repeat_itself(self, prompt: Any) -> bool:
        return not self.is_greedy(prompt)

    def sample(self, draws: Sequence[Draw]) -> Iterator[Reply]:
        """After a failure no new request starts, and those under way are still handed over."""
        size = self.samples_a_call
        waiting = deque(p[i : i + size] for p in by_prompt(draws) for i in range(0, len(p), size))
        running: dict[Future[Reply], list[int]] = {}
        failure: BaseException | None = None
        while running or (waiting and not failure):
            while waiting and not failure and len(running) < self.concurrency:
                positions = waiting.popleft()
                if len(positions) >= self._too_many_choices:
                    waiting.extendleft([position] for position in reversed(positions))
                else:
                    draw = partial(self._draw, draws[positions[0]], positions)
                    running[in_background(draw)] = positions
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                positions = running.pop(future)
                if error := future.exception():
                    failure = failure or error
                    continue
                reply = future.result()
                if rest := [at for at in positions if at not in reply.outputs]:
                    waiting.append(rest)
                yield reply
        if failure:
            raise failure

    def _draw(self, first: Draw, positions: list[int]) -> Reply:
        """As many of these draws of one prompt as one request yields, which can be none."""
        seed, count = first.seed if self._takes_seed else None, len(positions)
        try:
            reply = self.send(replace(self.request(first.prompt), choices=count, seed=seed))
        except FilteredError:
            return Reply(dict.fromkeys(positions, Output(missing="filtered")))
        except RejectedError as error:
            if seed is not None and re.search(r"\bseed\b", error.detail):
                self._takes_seed = False
            elif count > 1:  # Servers word this rejection in too many ways to match it.
                self._too_many_choices = min(self._too_many_choices, count)
            else:
                self._too_many_choices = math.inf  # So `n` was not at fault after all.
                raise
            return Reply({})
        if len(reply.outputs) == 1 < count:
            self._too_many_choices = 2
        return Reply(dict(zip(positions, reply.outputs.values(), strict=False)), reply.tokens)
