"""The inputs that a server holds: those that it was started with, and the latest edits."""

import threading
from collections import OrderedDict
from functools import cached_property
from typing import Any, NamedTuple

from butfor._core.seeds import fingerprint
from butfor._report.diffs import texts_of
from butfor._runs.live import LiveRun
from butfor._web.guards import RefusalError

_MOST_EDITS = 500


class Input(NamedTuple):
    id: str
    content: Any
    root: int | None
    """The number of the server's own input that it is, or comes from."""

    @property
    def is_original(self) -> bool:
        return self.id == str(self.root)


class Inputs:
    """An edit's identifier comes from its content, so an old link never opens another text."""

    def __init__(self, run: LiveRun) -> None:
        self._run, self._lock = run, threading.Lock()
        self._edits: OrderedDict[str, Input] = OrderedDict()

    def __len__(self) -> int:
        return len(self._run.inputs)

    def __contains__(self, name: str) -> bool:
        return self._is_number(name) or name in self._edits

    def _is_number(self, name: str) -> bool:
        return name.isascii() and name.isdigit() and 1 <= int(name) <= len(self)

    def get(self, name: str, field: str = "input") -> Input:
        if self._is_number(name):
            return Input(str(int(name)), self._run.inputs[int(name) - 1], int(name))
        with self._lock:
            if name in self._edits:
                self._edits.move_to_end(name)
                return self._edits[name]
        way_out = f"The server keeps the last {_MOST_EDITS} edits until it stops."
        raise RefusalError(404, field, f"There is no input {name!r}. {way_out}")

    def keep(self, content: Any, root: int | None) -> Input:
        if root is not None and content == self._run.inputs[root - 1]:
            return self.get(str(root))
        made = Input(f"e{fingerprint(content, root)[:16]}", content, root)
        with self._lock:
            self._edits[made.id] = made
            self._edits.move_to_end(made.id)
            if len(self._edits) > _MOST_EDITS:
                self._edits.popitem(last=False)
        return made

    def options(self, given: Input) -> dict[str, Any]:
        return {} if given.root is None else self._run.options[given.root - 1]

    def matching(self, query: str) -> list[int]:
        """The numbers of the server's own inputs that hold every word."""
        if not (words := query.casefold().split()):
            return list(range(1, len(self) + 1))
        return [n for n, text in enumerate(self._searched, 1) if all(w in text for w in words)]

    @cached_property
    def _searched(self) -> list[str]:
        texts = ("\n".join(text for _, text in texts_of(one)) for one in self._run.inputs)
        return [text.casefold() for text in texts]
