"""A results file that opens at once, and reads through several times faster than `load`."""

import json
import threading
from array import array
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic_core import from_json

from butfor._core.errors import InputError
from butfor._core.explanations import to_result
from butfor._core.plain import decode_object
from butfor._core.results import (
    Counterfactual,
    Evidence,
    FeatureChange,
    Reason,
    Result,
    Status,
    TextChange,
)
from butfor._core.results_file import FORMAT, position_in, to_record, whole_lines

_Record = TypeVar("_Record")

_STATUSES = get_args(Status)


class ResultsFile(Sequence[Result]):
    """It stays open, so a run that replaces the file moves no line under the reader."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        places: list[tuple[int, int, int]] = []
        try:
            self._stream, is_batch = path.open("rb", buffering=1 << 16), True
            for number, offset, line in whole_lines(self._stream):
                # Workers finish in any order. Parsing each line for this would take seconds.
                found = position_in(line) if is_batch else None
                is_batch = found is not None or (is_batch and bool(places))
                places.append((len(places) if found is None else found, offset, number))
        except OSError as error:
            raise InputError(f"Cannot read '{path}': {error.strerror}.") from error
        places.sort()
        self._offsets, self._numbers = (array("q", (p[at] for p in places)) for at in (1, 2))

    def __len__(self) -> int:
        return len(self._offsets)

    def _line(self, position: int) -> bytes:
        with self._lock:
            self._stream.seek(self._offsets[position])
            return self._stream.readline()

    def __getitem__(self, position: Any) -> Any:
        where = f"Line {self._numbers[position]} of '{self._path}'"
        return to_result(to_record(self._line(position), where), where)

    def __iter__(self) -> Iterator[Result]:
        return map(self.__getitem__, range(len(self)))

    def skim(self) -> Iterator[Result]:
        """The results unchecked, with only what a summary and a search read made into records."""
        for position in range(len(self)):
            try:
                yield _skimmed(self._line(position))
            except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError):
                yield self[position]


def _skimmed(line: bytes) -> Result:
    # Within a string a quotation mark is escaped, so these bytes can only be tags.
    line = line.replace(b'{"$float": "nan"}', b"NaN")
    fields = json.loads(line, object_hook=decode_object) if b'{"$' in line else from_json(line)
    if fields["format"] != FORMAT or fields["status"] not in _STATUSES or not fields["settings"]:
        raise ValueError
    fields["counterfactuals"] = list(map(_answer, fields["counterfactuals"]))
    fields["reasons"] = [_record(Reason, reason) for reason in fields.get("reasons", ())]
    if evidence := fields.get("evidence"):
        fields["evidence"] = _record(Evidence, evidence)
    return _record(Result, fields)


def _answer(fields: dict[str, Any]) -> Counterfactual:
    fields["changes"] = [
        _record(FeatureChange, change) if "feature" in change else _record(TextChange, change)
        for change in fields["changes"]
    ]
    fields["minimum"] = [_record(FeatureChange, change) for change in fields.get("minimum", ())]
    return _record(Counterfactual, fields)


def _record(kind: type[_Record], fields: dict[str, Any]) -> _Record:
    """A field that the line leaves out falls back on its class's default."""
    record = object.__new__(kind)
    object.__setattr__(record, "__dict__", fields)
    return record
