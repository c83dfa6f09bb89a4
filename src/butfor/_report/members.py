"""The results behind each figure of a summary, by their positions in the run."""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence


class Members:
    def __init__(self) -> None:
        self._positions = defaultdict[tuple[str, Hashable], "array[int]"](lambda: array("I"))

    def add(self, kind: str, keys: Iterable[Hashable], position: int) -> None:
        for key in keys:
            self._positions[kind, key].append(position)

    def of(self, kind: str, key: Hashable) -> Sequence[int]:
        return self._positions.get((kind, key), ())
